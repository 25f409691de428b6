//! Runs that are killed at random moments, against a provider that fails three requests in ten.
//!
//! `AGENT_TESTS_SOAK_RUNS` sets how many are killed, and `AGENT_TESTS_SOAK_SEED` the seed.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::*;

const FILES: [(&str, &str); 2] = [
    (
        "src/lib.rs",
        "pub mod inner;\npub fn first(n: u32) -> u32 { n * 2 }\npub fn second(n: u32) -> u32 { n * 2 }\n",
    ),
    ("src/inner.rs", "pub fn third(n: u32) -> u32 { n * 2 }\r\n"),
];

#[test]
fn killed_runs_leave_a_green_tree_and_never_pay_twice() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (runs, seed) = (setting("AGENT_TESTS_SOAK_RUNS", 6), setting("AGENT_TESTS_SOAK_SEED", 1));
    let project = Project::with_files(&FILES);
    let journal = project.root().join("target/agent-tests/journal.jsonl");
    let paid_twice = Arc::new(Mutex::new(Vec::new()));
    let server = unreliable_provider(seed, &journal, paid_twice.clone());
    let project = project.served_by(&server);
    let start_over = || {
        FILES.iter().for_each(|(path, text)| project.write(path, text));
        fs_err::remove_file(&journal).unwrap();
    };

    let started = Instant::now();
    project.generate("").exits(0);
    let (mut whole_run, finished) = (started.elapsed(), project.snapshot());
    let (mut random, mut green) = (fastrand::Rng::with_seed(seed), BTreeSet::new());
    let (mut killed, mut resumed) = (0, 0);
    start_over();
    while killed < runs {
        let mut child = Ran::start(&mut project.generator(""));
        let (started, life) = (Instant::now(), whole_run.mul_f64(random.f64()));
        wait_until("its time came", || {
            started.elapsed() > life || child.try_wait().unwrap().is_some()
        });
        child.kill().unwrap();
        // Its output ends only when no process that inherited it is left.
        let ending = std::thread::spawn(|| Ran::end_of(child));
        wait_until("all of its processes ended", || ending.is_finished());
        let ran = ending.join().unwrap();

        // The file that was being staged goes a moment after the process.
        wait_until("nothing was left over", || project.snapshot().len() == finished.len());
        for (path, text) in FILES {
            let now = project.read(path);
            let added = now.strip_prefix(text).unwrap_or_else(|| panic!("it changed:\n{now}"));
            let items = syn::parse_file(added).unwrap().items;
            let is_tests =
                |item: &_| matches!(item, syn::Item::Mod(it) if it.ident == "agent_tests");
            assert!(items.iter().all(is_tests), "{now}");
        }
        if green.insert(project.snapshot()) {
            project.cargo_test().exits(0);
        }
        if ran.code.is_none() {
            killed += 1;
            println!("killed run {killed} after {life:.1?}");
            continue;
        }
        ran.exits(0);
        assert_eq!(project.snapshot(), finished);
        resumed += 1;
        // Warm runs are shorter than the first, and each moment of them should get its turn.
        whole_run = whole_run.mul_f64(0.9).max(started.elapsed());
        start_over();
    }
    project.generate("").exits(0);
    assert_eq!(project.snapshot(), finished);
    assert_eq!(*paid_twice.lock().unwrap(), Vec::<String>::new());
    let log = server.log();
    let faults = log.iter().filter(|served| served.reply.is_none()).count();
    println!(
        "{killed} runs killed, {resumed} ran to the end, {} different trees, {faults} of {} requests failed",
        green.len(),
        log.len()
    );
}

/// It reads the journal to know which reply is due: `second` is wrong at first, and the rest are right.
fn unreliable_provider(seed: u64, journal: &Path, paid_twice: Arc<Mutex<Vec<String>>>) -> Server {
    let (random, journal) = (Mutex::new(fastrand::Rng::with_seed(!seed)), journal.to_owned());
    Server::start(move |request| {
        let text = fs_err::read_to_string(&journal).unwrap_or_default();
        let steps = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let received = steps
            .filter(|it| it["step"] == "replied" && it["function"] == *request.function)
            .count();
        let wrong = usize::from(request.name() == "second");
        let is_retry = request.prompt.contains("What went wrong last time");
        if received > wrong || received > 0 && !is_retry {
            paid_twice.lock().unwrap().push(request.function.clone());
        }
        let mut random = random.lock().unwrap();
        let argument = if received < wrong { "nonesuch" } else { "21" };
        let response = match random.u8(..10) {
            0 => Response::error(429, "rate_limit_exceeded", "slow down").retry_at_once(),
            1 => Response::raw(500, "").retry_at_once(),
            2 => Response::drop_midway(),
            _ => Response::test(format!("assert_eq!({}({argument}), 42);", request.name())),
        };
        response.after(Duration::from_millis(random.u64(..100)))
    })
}
