//! The logs of an imaginary web shop, for the `demo` connection.
//!
//! Six services log in six styles. Each moment's event is drawn from that moment's own seed, so
//! every process sees the same lines at the same times. Only the outage moves with the clock.

use std::ops::Range;

use fastrand::Rng;
use jiff::Timestamp;

use crate::{Batch, LabelsId};

const MILLISECOND: i64 = 1_000_000;
const MINUTE: i64 = 60_000 * MILLISECOND;
const HISTORY: i64 = 180 * MINUTE;
/// One event happens in each tick.
const TICK: i64 = 200 * MILLISECOND;
const PODS: usize = 3;
const PATHS: [&str; 5] = [
    "/api/cart",
    "/api/orders",
    "/api/products",
    "/api/search",
    "/healthz",
];
type Writer = fn(&mut Event<'_>) -> String;
const SERVICES: [(&str, Writer); 6] = [
    ("api", spring),
    ("orders", ecs),
    ("gateway", nginx),
    ("worker", logfmt),
    ("billing", python),
    ("web", pino),
];
const PYTHON_TRACE: [&str; 6] = [
    "Traceback (most recent call last):",
    r#"  File "/app/billing/tasks.py", line 88, in settle"#,
    "    ledger.post(invoice)",
    r#"  File "/app/billing/ledger.py", line 41, in post"#,
    "    with self.pool.connection() as db:",
    "psycopg.OperationalError: connection refused",
];

/// When the payment database is down: from 15 to 5 minutes before `now` rounded down to ten
/// minutes. That is always within the last half hour, and the same for ten minutes on end.
pub fn outage(now: i64) -> Range<i64> {
    let anchor = now - now.rem_euclid(10 * MINUTE);
    anchor.saturating_sub(15 * MINUTE)..anchor.saturating_sub(5 * MINUTE)
}

/// The three hours before `now`, oldest first.
pub fn shop(now: i64) -> Batch {
    let now = now.clamp(HISTORY, i64::MAX - TICK);
    let mut batch = Batch::default();
    let streams = SERVICES.map(|(app, _)| -> [LabelsId; PODS] {
        std::array::from_fn(|pod| {
            let pod = format!("{app}-{pod}");
            batch.add_labels([("namespace", "shop"), ("app", app), ("pod", &pod)])
        })
    });
    let (outage, java_trace) = (outage(now), java_trace());
    for tick in (now - HISTORY) / TICK..=now / TICK {
        let mut event = Event::new(tick, &outage, &java_trace);
        let service = event.rng.usize(..SERVICES.len());
        let stream = streams[service][event.rng.usize(..PODS)];
        let (app, write) = SERVICES[service];
        let line = write(&mut event);
        let metadata = match app {
            "api" => batch.add_labels([("trace_id", event.trace.as_str())]),
            _ => LabelsId::NONE,
        };
        let trace = if app == "billing" && event.failed {
            &PYTHON_TRACE[..]
        } else {
            &[]
        };
        let lines = std::iter::once(line.as_str()).chain(trace.iter().copied());
        for (ts, line) in (event.ts..now).zip(lines) {
            batch.push(ts, stream, metadata, line);
        }
    }
    batch
}

/// What the services' writers share about one moment.
struct Event<'a> {
    rng: Rng,
    ts: i64,
    iso: String,
    failed: bool,
    trace: String,
    order: u32,
    ms: u32,
    path: &'static str,
    java_trace: &'a str,
}

impl<'a> Event<'a> {
    fn new(tick: i64, outage: &Range<i64>, java_trace: &'a str) -> Self {
        // Neighbouring seeds give related first draws, so one draw seeds the real generator.
        let mut rng = Rng::with_seed(tick.unsigned_abs()).fork();
        let ts = tick * TICK + rng.i64(0..TICK / 2);
        let moment = Timestamp::from_nanosecond(ts.into()).unwrap_or_default();
        let failure_rate = if outage.contains(&ts) { 0.3 } else { 0.004 };
        let about_normal = 2.0 * (rng.f64() + rng.f64() + rng.f64() - 1.5);
        Self {
            ts,
            iso: format!("{moment:.3}"),
            failed: rng.f64() < failure_rate,
            trace: format!("{:032x}", rng.u128(..)),
            order: rng.u32(100_000..999_999),
            ms: (3.0 + about_normal).exp() as u32,
            path: PATHS[rng.usize(..PATHS.len())],
            java_trace,
            rng,
        }
    }
}

fn java_trace() -> String {
    let filters = (0..28).map(|n| {
        format!(
            "\tat org.springframework.web.Filter{n}.doFilter(Filter{n}.java:{})\n",
            90 + n
        )
    });
    format!(
        "java.sql.SQLTransientConnectionException: pool-1 - no connection after 30000ms\n\
         \tat com.zaxxer.hikari.pool.HikariPool.getConnection(HikariPool.java:181)\n\
         \tat com.example.shop.pay.PaymentRepository.reserve(PaymentRepository.java:64)\n\
         \tat com.example.shop.pay.PaymentService.charge(PaymentService.java:112)\n\
         \tat com.example.shop.web.OrderController.place(OrderController.java:48)\n\
         {}\
         Caused by: java.net.ConnectException: Connection refused\n\
         \tat java.base/sun.nio.ch.Net.connect0(Native Method)\n\
         \tat org.postgresql.core.PGStream.createSocket(PGStream.java:243)\n\
         \t... 31 more",
        filters.collect::<String>()
    )
}

fn spring(event: &mut Event<'_>) -> String {
    let (customer, thread) = (event.rng.u32(..9999), event.rng.u32(1..10));
    let Event {
        iso,
        order,
        ms,
        path,
        java_trace,
        ..
    } = &*event;
    let (level, text) = if event.failed {
        (
            "ERROR",
            format!("Payment failed for order {order}\n{java_trace}"),
        )
    } else if *ms > 100 {
        ("WARN", format!("Slow request {path} took {ms} ms"))
    } else {
        (
            "INFO",
            format!("Placed order {order} for customer {customer} in {ms} ms"),
        )
    };
    let logger = "c.e.shop.web.OrderController";
    format!("{iso} {level:>5} 1 --- [nio-8080-exec-{thread}] {logger:<40} : {text}")
}

fn ecs(event: &mut Event<'_>) -> String {
    let thread = event.rng.u32(..8);
    let Event {
        iso, order, trace, ..
    } = &*event;
    let (level, verb, stack) = if event.failed {
        let stack = serde_json::Value::from(event.java_trace);
        (
            "ERROR",
            "Could not reserve",
            format!(r#","error.stack_trace":{stack}"#),
        )
    } else {
        ("INFO", "Reserved", String::new())
    };
    format!(
        "{{\"@timestamp\":\"{iso}\",\"log.level\":\"{level}\",\
         \"message\":\"{verb} order {order}\",\"ecs.version\":\"8.11\",\
         \"service.name\":\"orders\",\"process.thread.name\":\"worker-{thread}\",\
         \"log.logger\":\"com.example.shop.orders.Reservation\",\"trace.id\":\"{trace}\"{stack}}}"
    )
}

fn nginx(event: &mut Event<'_>) -> String {
    let (host, size) = (event.rng.u32(1..255), event.rng.u32(90..9000));
    let Event {
        iso, order, path, ..
    } = &*event;
    let status = if event.failed { 502 } else { 200 };
    let request = format!("GET {path}?id={order} HTTP/1.1");
    format!(r#"192.0.2.{host} - - [{iso}] "{request}" {status} {size} "-" "shop-app/4.2""#)
}

fn logfmt(event: &mut Event<'_>) -> String {
    let Event { iso, order, ms, .. } = &*event;
    let outcome = if event.failed {
        r#"level=error msg="job failed" err="dial tcp: connection refused""#
    } else {
        r#"level=info msg="job done""#
    };
    let size = ms * 3;
    format!("ts={iso} caller=queue.go:212 {outcome} job={order} duration={ms}ms size={size}KB")
}

fn python(event: &mut Event<'_>) -> String {
    let Event { iso, order, ms, .. } = &*event;
    let time = iso
        .trim_end_matches('Z')
        .replace('T', " ")
        .replace('.', ",");
    if event.failed {
        return format!("{time} ERROR billing.tasks Settlement of invoice {order} failed");
    }
    format!("{time} INFO billing.tasks Settled invoice {order} for Zoë Müller, {ms}.50 €")
}

fn pino(event: &mut Event<'_>) -> String {
    let Event { iso, ms, path, .. } = &*event;
    let (level, status, outcome) = if event.failed {
        (50, 500, "errored")
    } else {
        (30, 200, "completed")
    };
    format!(
        "{{\"level\":{level},\"time\":\"{iso}\",\"pid\":7,\
         \"req\":{{\"method\":\"GET\",\"url\":\"{path}\"}},\"res\":{{\"statusCode\":{status}}},\
         \"responseTime\":{ms},\"msg\":\"request {outcome}\"}}"
    )
}
