// Package lines is what the Go programs share of the line protocol of tests/interop/clients.py.
package lines

import (
	"bufio"
	"context"
	"fmt"
	"iter"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

// Job is what the command line asks for.
type Job struct {
	Topic    string
	Brokers  []string
	Settings map[string]string
}

// Main runs the verb of the command line. SIGTERM ends the context of follow.
func Main(send func(Job), follow func(context.Context, Job)) {
	job := Job{Topic: os.Args[2], Settings: map[string]string{}}
	for _, pair := range os.Args[3:] {
		name, value, _ := strings.Cut(pair, "=")
		job.Settings[name] = value
	}
	job.Brokers = strings.Split(job.Settings["bootstrap.servers"], ",")

	switch verb := os.Args[1]; verb {
	case "send":
		send(job)
	case "follow":
		ctx, release := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		defer release()
		follow(ctx, job)
	default:
		log.Fatalf("no such verb: %s", verb)
	}
}

// Values yields the lines of standard input.
func Values() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		input := bufio.NewScanner(os.Stdin)
		for input.Scan() && yield([]byte(input.Text())) {
		}
		Check(input.Err())
	}
}

// Show prints a value on its own line.
func Show(value []byte) {
	fmt.Printf("%s\n", value)
}

// ShowIfFailed reports a value that the producer has given up on.
func ShowIfFailed(value []byte, err error) {
	if err != nil {
		log.Print(err)
		Show(value)
	}
}

// Check ends the program on an error.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
