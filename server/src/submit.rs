//! The submit socket. It has a thread of its own, so no import or report can delay an answer.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foretime_protocol::socket::{Event, MAX_LINE, Request, VERSION};
use nix::unistd::{Uid, User};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;
use tracing::debug;

use crate::answer::answer;
use crate::server::Server;

/// Far longer than any scheduler waits for an answer.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_CONNECTIONS: usize = 256;

pub fn run(
    server: &Arc<Server>,
    listener: std::os::unix::net::UnixListener,
    scheduler: Option<User>,
) -> io::Result<()> {
    let allowed = [
        Uid::from(0),
        Uid::effective(),
        scheduler.map_or(0.into(), |user| user.uid),
    ];
    let is_allowed = |stream: &UnixStream| {
        stream
            .peer_cred()
            .is_ok_and(|peer| allowed.contains(&peer.uid().into()))
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        let listener = UnixListener::from_std(listener)?;
        let seats = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // Out of file descriptors, most likely; spinning would not free any.
                tokio::time::sleep(Duration::from_millis(10)).await;
                continue;
            };
            let seat = seats.clone().try_acquire_owned().ok();
            let Some(seat) = seat.filter(|_| is_allowed(&stream)) else {
                server.metrics.count_refusal("submit-socket");
                continue;
            };
            let server = server.clone();
            tokio::spawn(async move {
                let outcome = tokio::time::timeout(PATIENCE, converse(&server, stream)).await;
                if let Err(error) = outcome.unwrap_or_else(|late| Err(late.into())) {
                    debug!("submit socket: {error}");
                    server.metrics.count_refusal("submit-socket");
                }
                drop(seat);
            });
        }
    })
}

/// Whatever is wrong with a request, the answer is a closed connection, which changes no job.
async fn converse(server: &Arc<Server>, mut stream: UnixStream) -> io::Result<()> {
    let mut line = Vec::new();
    BufReader::new((&mut stream).take(MAX_LINE as u64))
        .read_until(b'\n', &mut line)
        .await?;
    let began = Instant::now();
    let Request { version, mut event } = serde_json::from_slice(&line)?;
    if version != VERSION {
        return Err(io::Error::other(format!(
            "protocol version {version} is not known"
        )));
    }
    if let Event::Submit(ask) = &mut event
        && let Some(uid) = ask.uid.filter(|_| ask.submission.user.is_empty())
    {
        ask.submission.user = match server.logins.known(uid) {
            Some(login) => login,
            None => {
                let server = server.clone();
                tokio::task::spawn_blocking(move || server.logins.look_up(uid)).await?
            }
        };
    }
    let mut reply = serde_json::to_vec(&answer(server, event))?;
    reply.push(b'\n');
    stream.write_all(&reply).await?;
    server
        .metrics
        .submit_seconds
        .observe(began.elapsed().as_secs_f64());
    Ok(())
}
