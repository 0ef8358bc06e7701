// Command kafka-go is kafka-go behind the line protocol of tests/interop/clients.py.
package main

import (
	"context"
	"log"
	"sync"

	"github.com/segmentio/kafka-go"

	"interop/lines"
)

func send(job lines.Job) {
	// A bare kafka.Writer would ask for no acknowledgements, and so promise nothing.
	writer := kafka.NewWriter(kafka.WriterConfig{Brokers: job.Brokers, Topic: job.Topic})
	var deliveries sync.WaitGroup
	for value := range lines.Values() {
		deliveries.Go(func() {
			record := kafka.Message{Key: value, Value: value}
			lines.ShowIfFailed(value, writer.WriteMessages(context.Background(), record))
		})
	}
	deliveries.Wait()
	lines.Check(writer.Close())
}

func follow(ctx context.Context, job lines.Job) {
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers: job.Brokers,
		GroupID: job.Settings["group.id"],
		Topic:   job.Topic,
	})
	for ctx.Err() == nil {
		// ReadMessage would drop a record whose commit fails.
		record, err := reader.FetchMessage(ctx)
		if err == nil {
			lines.Show(record.Value)
			err = reader.CommitMessages(ctx, record)
		}
		if err != nil {
			log.Print(err)
		}
	}
	lines.Check(reader.Close())
}

func main() {
	lines.Main(send, follow)
}
