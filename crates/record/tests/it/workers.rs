//! Work comes out in order, however uneven it is.

use std::thread::sleep;
use std::time::Duration;

use regather_record::{Cancelled, Turnstile, Workers};

#[test]
fn each_job_is_finished_in_order_with_the_state_that_did_it() {
    for (threads, last) in [(2, 60), (5, 60), (3, 17)] {
        let (mut jobs, mut finished, passed) = (0..60_u64, Vec::new(), Turnstile::new(0));
        let outcome = Workers::new(threads).ordered(
            || None,
            |_| jobs.next(),
            |held, job, ticket| {
                passed.pass(ticket, |count| assert_eq!(std::mem::replace(count, job + 1), job));
                sleep(Duration::from_micros(job * 7 % 5 * 400));
                *held = Some(job);
            },
            |held, ()| {
                finished.extend(held.take());
                if finished.len() > last { Err(Cancelled) } else { Ok(()) }
            },
        );
        assert_eq!(outcome.is_ok(), last == 60);
        assert!(finished.into_iter().eq((0..60).take(last + 1)));
    }
}
