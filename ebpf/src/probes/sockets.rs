//! Counts TCP and UDP bytes, by two tracepoints from Linux 6.3 on and by function exits before.

use aya_ebpf::macros::{btf_tracepoint, fexit};
use aya_ebpf::programs::{BtfTracePointContext, FExitContext};
use foretime_ebpf::Field;

use crate::kernel::Typed;
use crate::member::Member;

pub const IPPROTO_TCP: u16 = 6;

pub enum Transport {
    Tcp,
    Udp,
}

impl Transport {
    #[inline(always)]
    pub fn of(family: u16, kind: u16, protocol: u16) -> Option<Self> {
        const AF_INET: u16 = 2;
        const AF_INET6: u16 = 10;
        const SOCK_STREAM: u16 = 1;
        const SOCK_DGRAM: u16 = 2;
        const IPPROTO_UDP: u16 = 17;
        const IPPROTO_MPTCP: u16 = 262;
        match (family, kind, protocol) {
            (AF_INET | AF_INET6, SOCK_STREAM, IPPROTO_TCP | IPPROTO_MPTCP) => Some(Self::Tcp),
            (AF_INET | AF_INET6, SOCK_DGRAM, IPPROTO_UDP) => Some(Self::Udp),
            _ => None,
        }
    }

    #[inline(always)]
    fn of_sock(sock: Typed) -> Option<Self> {
        // A file system's own socket may work in the task's context; those bytes are a file's.
        if sock.bit(Field::SockKernel) {
            return None;
        }
        Self::of(
            sock.get(Field::SockFamily),
            sock.get(Field::SockType),
            sock.get(Field::SockProtocol),
        )
    }

    #[inline(always)]
    pub fn count_send(self, member: &mut Member, bytes: u64) {
        match self {
            Self::Tcp => member.traffic.tcp_write += bytes,
            Self::Udp => member.traffic.udp_write += bytes,
        }
        member.traffic.socket_calls += 1;
    }

    #[inline(always)]
    pub fn count_receive(self, member: &mut Member, bytes: u64, flags: u32) {
        const MSG_PEEK: u32 = 0x2;
        const MSG_ERRQUEUE: u32 = 0x2000;
        match self {
            _ if flags & (MSG_PEEK | MSG_ERRQUEUE) != 0 => return,
            Self::Tcp => member.traffic.tcp_read += bytes,
            Self::Udp => member.traffic.udp_read += bytes,
        }
        member.traffic.socket_calls += 1;
    }
}

#[inline(always)]
fn count_send(sock: Typed, result: i32) {
    if result > 0
        && let Some(member) = Member::current()
        && let Some(transport) = Transport::of_sock(sock)
    {
        transport.count_send(member, result as u64);
    }
}

#[inline(always)]
fn count_receive(sock: Typed, result: i32, flags: u32) {
    if result > 0
        && let Some(member) = Member::current()
        && let Some(transport) = Transport::of_sock(sock)
    {
        transport.count_receive(member, result as u64, flags);
    }
}

#[btf_tracepoint]
fn sock_send_length(context: BtfTracePointContext) {
    count_send(Typed(context.arg(0)), context.arg(1));
}

#[btf_tracepoint]
fn sock_recv_length(context: BtfTracePointContext) {
    count_receive(Typed(context.arg(0)), context.arg(1), context.arg(2));
}

// These functions sit above the protocols' own, whose arguments change between kernels and which
// call one another for an IPv4 address on an IPv6 socket.

#[inline(always)]
fn sent(context: &FExitContext) {
    let sock = Typed(context.arg(0)).follow(Field::SocketSock);
    count_send(sock, context.ret().unwrap_or(0));
}

#[inline(always)]
fn received(context: &FExitContext) {
    let sock = Typed(context.arg(0)).follow(Field::SocketSock);
    count_receive(sock, context.ret().unwrap_or(0), context.arg(3));
}

#[fexit]
fn inet_sendmsg(context: FExitContext) {
    sent(&context);
}

#[fexit]
fn inet6_sendmsg(context: FExitContext) {
    sent(&context);
}

#[fexit]
fn inet_sendpage(context: FExitContext) {
    sent(&context);
}

#[fexit]
fn inet_recvmsg(context: FExitContext) {
    received(&context);
}

#[fexit]
fn inet6_recvmsg(context: FExitContext) {
    received(&context);
}
