//! Answers the plugin and the hook, from memory alone.

use foretime_job::{Limit, UnixTime};
use foretime_predict::Query;
use foretime_protocol::socket::{Answer, Ask, Event, VERSION};
use foretime_protocol::{Tag, Token, Withheld};

use crate::decide::{Scheduler, Site, decide};
use crate::forecast::Forecast;
use crate::server::Server;
use crate::store::tickets::Ticket;

/// From this chance of a time-out on, the user is warned.
const WORTH_A_WARNING: f64 = 0.3;

pub fn answer(server: &Server, event: Event) -> Answer {
    let answer = match event {
        Event::Submit(ask) => submit(server, *ask, UnixTime::now()),
        Event::Modify { job, limit_changed } => {
            let mut bulletin = server.bulletin.lock();
            bulletin.note_change(&job, limit_changed);
            let own_minimum = bulletin.is_not_ours(&job, server.freshness());
            Answer {
                own_minimum,
                ..Answer::default()
            }
        }
    };
    Answer {
        version: VERSION,
        ..answer
    }
}

fn submit(server: &Server, mut ask: Ask, now: UnixTime) -> Answer {
    ask.submission.at = now;
    crate::pbs::describe(&mut ask);
    let Ask {
        submission,
        shape,
        slurm,
        ..
    } = ask;
    let settings = &server.config.estimates;
    let forecast = Forecast::new(
        &server.predictor.read(),
        &Query::new(&submission, now),
        settings,
    );

    let cluster = server.cluster();
    let scheduler = match (&slurm, &cluster) {
        (None, _) => Scheduler::Pbs,
        (Some(slurm), Some(cluster)) if slurm.cluster == cluster.settings.cluster => {
            Scheduler::Slurm(slurm, cluster)
        }
        (Some(_), _) => Scheduler::Unseen,
    };
    let halt = server
        .halt()
        .or(server.store.is_failing().then_some(Withheld::StoreFailing));
    let site = Site {
        settings,
        scheduler,
        halt,
        now,
    };
    let decision = decide(&submission, shape, forecast.estimate, &site);
    if decision.is_ok() {
        server.bulletin.lock().note_unseen_minimum();
    }
    server.metrics.count_decision(decision);
    *server.last_submission.lock() = Some(now);

    let tag = Tag {
        estimate: forecast.estimate.ok(),
        class: forecast.class,
        soft_limit: decision.ok(),
        token: Token(rand::random()),
    };
    let is_tagged = decision.is_ok() || settings.tag && !shape.opted_out;
    let is_told = settings.messages && !shape.opted_out;
    let answer = Answer {
        tag: is_tagged.then(|| tag.to_string()),
        tag_field: settings.tag_field,
        class: forecast.class.filter(|_| is_tagged),
        soft_limit_s: decision.ok(),
        message: is_told
            .then(|| message(&forecast, submission.limit))
            .flatten(),
        ..Answer::default()
    };
    server.keep(Ticket {
        token: tag.token,
        submission,
        estimate: forecast.record(now, decision),
        tag: answer.tag.clone(),
    });
    answer
}

fn message(forecast: &Forecast, limit: Limit) -> Option<String> {
    if forecast.chance_of_timeout >= WORTH_A_WARNING {
        let percent = 100.0 * forecast.chance_of_timeout;
        return Some(format!(
            "foretime: judging by jobs like it, this one has about a {percent:.0}% chance of \
             passing its limit of {limit}; consider a longer one"
        ));
    }
    let estimate = forecast.estimate.ok()?;
    let class = forecast.class.map(|class| format!(", likely {class}"));
    Some(format!(
        "foretime: estimated run time {estimate}{}",
        class.unwrap_or_default()
    ))
}
