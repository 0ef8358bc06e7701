// Command sarama is sarama behind the line protocol of tests/interop/clients.py.
// Built with -modfile=old-sarama.mod, it is the old release.
package main

import (
	"context"
	"log"

	"github.com/IBM/sarama"

	"interop/lines"
)

func send(job lines.Job) {
	producer, err := sarama.NewAsyncProducer(job.Brokers, nil)
	lines.Check(err)
	go func() {
		for value := range lines.Values() {
			bytes := sarama.ByteEncoder(value)
			producer.Input() <- &sarama.ProducerMessage{Topic: job.Topic, Key: bytes, Value: bytes}
		}
		producer.AsyncClose()
	}()
	for failure := range producer.Errors() {
		lines.ShowIfFailed(failure.Msg.Value.(sarama.ByteEncoder), failure.Err)
	}
}

type printer struct{}

func (printer) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (printer) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (printer) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for record := range claim.Messages() {
		lines.Show(record.Value)
		session.MarkMessage(record, "")
	}
	return nil
}

func follow(ctx context.Context, job lines.Job) {
	group, err := sarama.NewConsumerGroup(job.Brokers, job.Settings["group.id"], nil)
	lines.Check(err)
	// Consume returns at every rebalance.
	for ctx.Err() == nil {
		if err := group.Consume(ctx, []string{job.Topic}, printer{}); err != nil {
			log.Print(err)
		}
	}
	lines.Check(group.Close())
}

func main() {
	lines.Main(send, follow)
}
