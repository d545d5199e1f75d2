//! What munge's credentials, and the server's own rights in Slurm, allow.

use std::io::{Read, Write};
use std::net::TcpStream;

use foretime_client::munge;
use foretime_protocol::{Call, Pause, Reports, Withheld};
use foretime_rig::Daemon;
use foretime_tests::{Setup, eventually};

const BODY: &str = r#"{"node":"n1"}"#;

/// The status that the server gives to a call over TCP.
fn post(path: &str, credential: &str, body: &str) -> u16 {
    let length = body.len();
    let mut stream = TcpStream::connect(foretime_config::Server::default().listen).unwrap();
    let head = format!("POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: {credential}\r\n");
    write!(stream, "{head}Content-Length: {length}\r\n\r\n{body}").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response.split(' ').nth(1).unwrap().parse().unwrap()
}

#[test]
fn a_report_that_is_forged_altered_or_replayed_is_refused() {
    Setup::default().run(|site| {
        let sign = || munge::sign(None, Reports::PATH, BODY.as_bytes()).unwrap();
        let credential = sign();
        assert_eq!(post(Reports::PATH, &credential, BODY), 200);
        assert_eq!(post(Reports::PATH, &credential, BODY), 401);
        assert_eq!(post(Reports::PATH, &sign(), r#"{"node":"n2"}"#), 401);
        assert_eq!(post(Pause::PATH, &sign(), BODY), 401);

        let mut forged = sign();
        let other = if &forged[60..61] == "A" { "B" } else { "A" };
        forged.replace_range(60..61, other);
        assert_eq!(post(Reports::PATH, &forged, BODY), 401);

        // An ordinary user's credential is sound, and gives no right to report.
        let digest = format!(
            "printf '%s\\n%s' {} '{BODY}' | openssl sha256 -binary",
            Reports::PATH
        );
        let users = site.user(&format!("{digest} | munge"));
        assert_eq!(
            post(Reports::PATH, &format!("Munge {}", users.trim()), BODY),
            403
        );
    });
}

#[test]
fn a_server_that_could_not_clear_a_soft_limit_sets_none() {
    Setup::default().run(|site| {
        site.teach();
        site.stop(Daemon::Server);
        site.admin(
            "chown -R u3 $FORETIME_CLUSTER/foretime /run/foretime && cp $(command -v foretime) . && \
             setsid --fork setpriv --reuid u3 --regid u3 --clear-groups ./foretime serve >log 2>&1",
        );
        let doctor = || site.attempt("foretime doctor").err().unwrap_or_default();
        eventually(doctor, |said| said.contains("give u3 AdminLevel=Admin"));
        let job = site.submit("--hold");
        job.await_reason(Withheld::NoRights);
        assert_eq!(job.time_min(), None);
    });
}
