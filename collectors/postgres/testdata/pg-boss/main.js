// Has pg-boss create its tables and fail two jobs, or deal with both: node main.js DSN fail|retry.
// One job's queue has a dead-letter queue, and the other's has none.
import { PgBoss } from 'pg-boss'

const [dsn, action] = process.argv.slice(2)
const boss = new PgBoss({ connectionString: dsn, supervise: false, schedule: false })
await boss.start()

if (action === 'fail') {
  await boss.createQueue('booking-dlq')
  await boss.createQueue('booking.confirm', { deadLetter: 'booking-dlq', retryLimit: 0 })
  await boss.createQueue('booking.cancel', { retryLimit: 0 })
  for (const [queue, id] of [['booking.confirm', 'bk-1'], ['booking.cancel', 'bk-2']]) {
    await boss.send(queue, { booking_id: id })
    const [job] = await boss.fetch(queue)
    await boss.fail(queue, job.id, new RangeError('no answer'))
    await boss.send(queue, { booking_id: 'waiting' })
  }
} else {
  await boss.redrive('booking-dlq')
  const failed = (await boss.findJobs('booking.cancel')).find((job) => job.state === 'failed')
  await boss.retry('booking.cancel', failed.id)
}
await boss.stop()
