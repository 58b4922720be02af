// Command river has River create its tables and fail a job into them, or retry that job: river DSN fail|retry.
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

type confirm struct {
	BookingID string `json:"booking_id"`
}

func (confirm) Kind() string { return "booking.confirm" }

func main() {
	ctx := context.Background()
	driver := riverpgxv5.New(must(pgxpool.New(ctx, os.Args[1])))
	must(must(rivermigrate.New(driver, nil)).Migrate(ctx, rivermigrate.DirectionUp, nil))

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[confirm]) error {
		if job.Args.BookingID == "bk-1" {
			return errors.New("SupplierTimeout: no answer")
		}
		return nil
	}))
	client := must(river.NewClient(driver, &river.Config{
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 2}}, Workers: workers, MaxAttempts: 1,
	}))
	if os.Args[2] == "retry" {
		must(client.JobRetry(ctx, 1))
		return
	}
	must(client.Insert(ctx, confirm{"bk-1"}, nil))
	must(client.Insert(ctx, confirm{"bk-2"}, nil))
	ended, _ := client.Subscribe(river.EventKindJobFailed, river.EventKindJobCompleted)
	must(0, client.Start(ctx))
	<-ended
	<-ended
	must(0, client.Stop(ctx))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
