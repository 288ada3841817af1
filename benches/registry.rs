//! Times loading the registry: `cargo bench --bench registry`.

use std::{hint::black_box, time::Instant};

use swapcheck::{
    domain::{Env, Route},
    registry::{Deployment, Registry, remote},
};

fn report(what: &str, load: impl Fn() -> Registry) {
    let timed = |_| {
        let started = Instant::now();
        black_box(load().resolve(&Deployment::new(Route::OpenAi, "gpt-4o")));
        started.elapsed()
    };
    let mut times: Vec<_> = (0..31).map(timed).collect();
    let first = times[0];
    times.sort();
    println!("{what}: first {first:.2?}, median {:.2?}", times[times.len() / 2]);
}

fn main() {
    report("bundled", Registry::bundled);

    // It reads whatever the cache holds for these settings, as a run within a day of the last one does.
    let env: Env = std::env::vars().collect();
    let source = remote::Source {
        url: env.get("SWAPCHECK_REGISTRY_URL"),
        key: env.get("SWAPCHECK_REGISTRY_KEY"),
        offline: true,
    };
    let load = || Registry::bundled().with_remote(remote::load(&source, &env).expect("valid registry settings"));
    let origin = load().provenance(jiff::civil::Date::MIN).source;
    report(&format!("bundled and remote (origin: {origin:?})"), load);
}
