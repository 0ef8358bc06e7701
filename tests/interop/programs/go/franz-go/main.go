// Command franz-go is franz-go behind the line protocol of tests/interop/clients.py.
package main

import (
	"context"
	"log"

	"github.com/twmb/franz-go/pkg/kgo"

	"interop/lines"
)

func send(job lines.Job) {
	client, err := kgo.NewClient(connection(job)...)
	lines.Check(err)
	defer client.Close()
	for value := range lines.Values() {
		record := &kgo.Record{Topic: job.Topic, Key: value, Value: value}
		client.Produce(context.Background(), record, func(_ *kgo.Record, err error) {
			lines.ShowIfFailed(value, err)
		})
	}
	lines.Check(client.Flush(context.Background()))
}

func follow(ctx context.Context, job lines.Job) {
	options := append(connection(job),
		kgo.ConsumerGroup(job.Settings["group.id"]),
		kgo.ConsumeTopics(job.Topic),
	)
	if job.Settings["group.protocol"] == "consumer" {
		options = append(options, kgo.ServerSideBalancer())
	}
	client, err := kgo.NewClient(options...)
	lines.Check(err)
	defer client.Close()
	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		fetches.EachError(func(_ string, _ int32, err error) { log.Print(err) })
		fetches.EachRecord(func(record *kgo.Record) { lines.Show(record.Value) })
	}
}

func main() {
	lines.Main(send, follow)
}
