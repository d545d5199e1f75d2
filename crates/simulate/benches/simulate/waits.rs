//! What estimates do to waits, in the closed loop, against EASY with requests.

use foretime_job::{Seconds, UnixTime};
use foretime_simulate::advice::{Question, advise};
use foretime_simulate::{ClosedLoop, Estimator, Policy, Rule, Setting, Workload};
use rayon::prelude::*;

use crate::{Trace, cpu_time};

#[derive(Clone, Copy)]
struct Way {
    rule: Rule,
    setting: Setting,
    in_queue: bool,
    /// The server has no such key: this is here to show that it needs none.
    narrow_only: bool,
}

fn way(rule: Rule, quantile: f64, min_confidence: f64, hours: Option<u32>) -> Way {
    let setting = Setting {
        quantile,
        min_confidence,
        max_limit: hours.map(|hours| Seconds::from_minutes(60 * hours)),
    };
    Way {
        rule,
        setting,
        in_queue: true,
        narrow_only: false,
    }
}

#[rustfmt::skip]
fn ways() -> Vec<(&'static str, Way)> {
    use Rule::{Extend, Halve, Limit};
    let Setting { quantile: q, min_confidence: c, .. } = Setting::DEFAULT;
    vec![
        ("defaults", way(Limit, q, c, None)),
        ("only at submission", Way { in_queue: false, ..way(Limit, q, c, None) }),
        ("quantile 0.3", way(Limit, 0.3, c, None)),
        ("quantile 0.8", way(Limit, 0.8, c, None)),
        ("confidence 0", way(Limit, q, 0.0, None)),
        ("confidence 0.6", way(Limit, q, 0.6, None)),
        ("defaults", way(Halve, q, c, None)),
        ("quantile 0.3", way(Halve, 0.3, c, None)),
        ("confidence 0.6", way(Halve, q, 0.6, None)),
        ("no wide jobs", Way { narrow_only: true, ..way(Halve, q, c, None) }),
        ("quantile 0.3, 4 h", way(Halve, 0.3, c, Some(4))),
        ("quantile 0.5, 12 h", way(Halve, 0.5, c, Some(12))),
        ("defaults", way(Extend, q, c, None)),
        ("quantile 0.3, 4 h", way(Extend, 0.3, c, Some(4))),
    ]
}

pub fn settings(traces: &[Trace]) {
    let names: Vec<_> = traces.iter().map(|trace| trace.name).collect();
    println!("\nChange in mean wait, %: {}", names.join(", "));
    for (label, way) in ways() {
        let ratios: Vec<_> = traces.par_iter().map(|trace| ratios(trace, way)).collect();
        print!("{:8}{label:20}", format!("{:?}", way.rule));
        for [all, _] in &ratios {
            print!("{:+7.1}", 100.0 * (all - 1.0));
        }
        let [all, wide] = [0, 1].map(|figure| {
            let product: f64 = ratios.iter().map(|ratio| ratio[figure]).product();
            100.0 * (product.powf(1.0 / ratios.len() as f64) - 1.0)
        });
        println!("   geometric mean {all:+.1}, wide jobs {wide:+.1}");
    }
}

/// Mean wait over that with requests: of all jobs, and of the wide ones.
fn ratios(trace: &Trace, way: Way) -> [f64; 2] {
    let replay = trace.replay();
    let workload = replay.workload();
    let mut foretime = ClosedLoop::new(&replay, way.setting, way.in_queue);
    let estimator: &mut dyn Estimator = match way.narrow_only {
        true => &mut NarrowOnly(foretime, workload),
        false => &mut foretime,
    };
    let after = workload.schedule_with(Policy::Easy, way.rule, estimator);
    let before = workload.schedule(Policy::Easy);
    [
        after.waits().mean_wait_s / before.waits().mean_wait_s,
        after.wide_waits().unwrap().mean_wait_s / before.wide_waits().unwrap().mean_wait_s,
    ]
}

struct NarrowOnly<'a>(ClosedLoop<'a>, &'a Workload);

impl Estimator for NarrowOnly<'_> {
    fn submitted(&mut self, task: usize, now: UnixTime) -> Option<Seconds> {
        let is_narrow = self.1.tasks()[task].cpus < self.1.wide_from();
        is_narrow.then(|| self.0.submitted(task, now))?
    }

    fn started(&mut self, task: usize, now: UnixTime) {
        self.0.started(task, now);
    }

    fn ended(&mut self, task: usize, now: UnixTime) {
        self.0.ended(task, now);
    }

    fn revised(&mut self, now: UnixTime) -> Option<(usize, Option<Seconds>)> {
        self.0.revised(now)
    }
}

pub fn advice(traces: &[Trace]) {
    println!("\n`advise`: the setting that earlier weeks chose, and its change in the later, %");
    for trace in traces {
        let question = Question {
            machine: trace.machine,
            one_pool: true,
            rules: vec![Rule::Limit, Rule::Halve],
        };
        let started = cpu_time();
        let advice = advise(&trace.jobs, &question).unwrap();
        let (name, took) = (trace.name, cpu_time() - started);
        println!(
            "{name}: {} jobs, {} weeks, {took:.1?} of CPU",
            advice.jobs, advice.weeks
        );
        for trial in advice.trials {
            let [low, high] = trial.interval.unwrap().map(|bound| 100.0 * bound);
            println!(
                "  {:?}: quantile {}, up to {:?} min: {:+.1} ({low:+.1} to {high:+.1}), {} {:?}",
                trial.rule,
                trial.setting.quantile,
                trial.setting.max_limit.map(Seconds::minutes),
                100.0 * trial.all.change,
                trial.mode,
                trial.caveats,
            );
        }
    }
}
