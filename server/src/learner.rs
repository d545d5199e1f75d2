//! Keeps the predictor in step with the store: from its snapshot, by the lessons since, and anew
//! from all jobs after an import or an erasure. Submissions are answered all the while.

use std::time::Duration;

use foretime_job::Job;
use foretime_predict::{Predictor, SNAPSHOT_VERSION};
use parking_lot::RwLockWriteGuard;
use tracing::info;

use crate::faults::Part;
use crate::server::Server;
use crate::store::lessons::{self, Kind, Place};

/// A restart replays at most about this many lessons.
const SNAPSHOT_EVERY: i64 = 20_000;

pub fn run(server: &Server) -> ! {
    let mut learner = Learner {
        server,
        place: None,
        saved: None,
    };
    server.faults.note(Part::Learner, learner.resume());
    loop {
        server.faults.note(Part::Learner, learner.step());
        server.learning.bell.wait(Duration::from_secs(1));
    }
}

struct Learner<'a> {
    server: &'a Server,
    /// How far the predictor has got, and how far the snapshot.
    place: Option<Place>,
    saved: Option<Place>,
}

impl Learner<'_> {
    fn resume(&mut self) -> anyhow::Result<()> {
        let decode = |bytes: &[u8]| postcard::from_bytes(bytes).ok();
        let snapshot = self
            .server
            .store
            .read(|db| lessons::load_snapshot(db, SNAPSHOT_VERSION, decode))?;
        if let Some((predictor, place)) = snapshot {
            self.replace(predictor, place);
            self.saved = self.place;
            // The metrics counted these before the restart.
            self.follow(false)?;
        }
        Ok(())
    }

    fn step(&mut self) -> anyhow::Result<()> {
        let epoch = self.server.store.read(lessons::epoch)?;
        let is_held_back = self.server.learning.is_held_back();
        if self
            .place
            .is_none_or(|place| place.epoch != epoch && !is_held_back)
        {
            self.rebuild()?;
        }
        self.follow(true)?;
        self.server
            .learning
            .reach(self.place.map(|place| place.epoch));
        let is_due = |place: &Place| {
            let is_far = |saved: Place| {
                saved.epoch != epoch || place.lesson - saved.lesson >= SNAPSHOT_EVERY
            };
            place.epoch == epoch && self.saved.is_none_or(is_far)
        };
        self.place
            .filter(is_due)
            .map_or(Ok(()), |place| self.save(place))
    }

    fn rebuild(&mut self) -> anyhow::Result<()> {
        let (mut predictor, mut jobs) = (Predictor::default(), 0u64);
        let place = self.server.store.read(|db| {
            let lesson = lessons::history(db, |job, class| {
                jobs += 1;
                if !job.state.has_ended() {
                    return predictor.started(job);
                }
                predictor.finished(job);
                if class.is_some() {
                    predictor.amend(job, class);
                }
            })?;
            Ok(Place {
                epoch: lessons::epoch(db)?,
                lesson,
            })
        })?;
        self.replace(predictor, place);
        info!("learned from {jobs} stored jobs");
        Ok(())
    }

    fn replace(&mut self, predictor: Predictor, place: Place) {
        // The old one is freed after the lock is let go.
        let _old = std::mem::replace(&mut *self.server.predictor.write(), predictor);
        self.place = Some(place);
    }

    fn follow(&mut self, is_news: bool) -> anyhow::Result<()> {
        let Self {
            server,
            place: Some(place),
            ..
        } = self
        else {
            return Ok(());
        };
        loop {
            let batch = server.store.read(|db| lessons::after(db, place.lesson))?;
            if batch.is_empty() {
                return Ok(());
            }
            for lesson in batch {
                let mut predictor = server.predictor.write();
                match lesson.kind {
                    Kind::Started if lesson.job.state.has_ended() => {}
                    Kind::Started => predictor.started(&lesson.job),
                    Kind::Finished => predictor.finished(&lesson.job),
                    Kind::Lost => predictor.finished(&Job {
                        run: None,
                        ..lesson.job.clone()
                    }),
                    Kind::Classified | Kind::Amended => predictor.amend(&lesson.job, lesson.class),
                }
                RwLockWriteGuard::unlock_fair(predictor);
                place.lesson = lesson.number;
                if is_news {
                    server.metrics.count_lesson(&lesson);
                }
            }
        }
    }

    fn save(&mut self, place: Place) -> anyhow::Result<()> {
        let bytes = postcard::to_stdvec(&*self.server.predictor.read())?;
        self.server
            .store
            .write(|db| lessons::save_snapshot(db, SNAPSHOT_VERSION, place, &bytes))?;
        self.saved = Some(place);
        Ok(())
    }
}
