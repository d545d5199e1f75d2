//! Clients that come early, or stall, or send too much, or send nonsense.

use std::io::Write;
use std::net::TcpStream;
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::time::Duration;

use foretime_protocol::MAX_BODY;
use foretime_protocol::socket::MAX_LINE;

use crate::harness::{FORETIME, Server, exchange};

#[test]
fn systemd_is_told_when_clients_may_come() {
    let mut server = Server::new("");
    let systemd = UnixDatagram::bind(server.path("notify")).unwrap();
    systemd
        .set_read_timeout(Some(Duration::from_secs(120)))
        .unwrap();
    let mut serve = server.command(FORETIME);
    server.start_by(
        serve
            .arg("serve")
            .env("NOTIFY_SOCKET", server.path("notify")),
    );
    let mut word = [0; 64];
    let length = systemd.recv(&mut word).unwrap();
    assert_eq!(&word[..length], b"READY=1\n");
    assert!(server.run(&["jobs"]).status.success());
}

#[test]
fn nonsense_on_the_submit_socket_gets_no_answer_and_harms_nobody() {
    let server = Server::started("");
    let oversized = format!(
        "{{\"version\":1,\"submit\":{{\"x\":\"{}\"}}}}\n",
        "x".repeat(MAX_LINE)
    );
    let nested = format!("{{\"version\":1,\"submit\":{}\n", "[".repeat(50_000));
    let lines: [&[u8]; 6] = [
        b"\n",
        b"\xff\x00\xfe\n",
        b"{\"version\":2,\"submit\":{}}\n",
        b"{\"version\":1,\"submit\":{\"submission\":{\"cpus\":-1}}}\n",
        oversized.as_bytes(),
        nested.as_bytes(),
    ];
    for line in lines {
        assert_eq!(exchange(server.submit_socket(), line), "");
    }
    let with_new_key = exchange(
        server.submit_socket(),
        b"{\"version\":1,\"submit\":{\"later\":1}}\n",
    );
    assert!(with_new_key.contains("foretime:id="));
}

#[test]
fn stalled_clients_hold_nobody_up_and_are_dropped() {
    let server = Server::started("");
    let stall = |_| {
        let (mut submit, mut http) = (
            server.submit_socket(),
            TcpStream::connect(server.address()).unwrap(),
        );
        submit.write_all(b"{\"version\":").unwrap();
        http.write_all(b"POST /v1/jobs HTTP/1.1\r\n").unwrap();
        (submit, http)
    };
    let stalled: Vec<_> = (0..50).map(stall).collect();
    assert!(server.ask("u1").tag.is_some());
    assert!(server.get("/health").ends_with("ok\n"));
    for (submit, http) in stalled {
        assert_eq!(exchange(submit, b""), "");
        assert!(!exchange(http, b"").contains("200 OK"));
    }
}

#[test]
fn an_oversized_or_malformed_call_is_refused_with_its_reason() {
    let server = Server::started("");
    let post = |length: usize, body: &str| {
        let request = format!(
            "POST /v1/import HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        exchange(
            UnixStream::connect(server.path("run/api.sock")).unwrap(),
            request.as_bytes(),
        )
    };
    assert!(post(MAX_BODY + 1, "").starts_with("HTTP/1.1 413"));
    let malformed = post(10, "{\"jobs\":7}");
    assert!(
        malformed.starts_with("HTTP/1.1 400") && malformed.contains("expected a sequence"),
        "{malformed}"
    );
    assert!(
        server
            .http("\x16\x03\x01 hello\r\n\r\n")
            .starts_with("HTTP/1.1 400")
    );
    assert!(server.get("/nowhere").starts_with("HTTP/1.1 404"));
}
