use std::time::Duration;

use evergrant_harness::TestClock;

#[tokio::test]
async fn sleeps_that_begin_together_overlap() {
    let clock = TestClock::new();
    assert_eq!(clock.now().to_string(), "2026-03-02T09:00:00Z");
    tokio::join!(clock.sleep(Duration::from_secs(60)), clock.sleep(Duration::from_secs(5)));
    clock.advance(Duration::from_secs(3600));
    assert_eq!(clock.now().to_string(), "2026-03-02T10:01:00.000001Z");
}
