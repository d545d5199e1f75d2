//! Probes that do nothing. The benchmark attaches them to learn what the hooks alone cost.

#![no_std]
#![no_main]

use aya_ebpf::macros::btf_tracepoint;
use aya_ebpf::programs::BtfTracePointContext;

#[btf_tracepoint]
fn sys_exit(_: BtfTracePointContext) {}

#[btf_tracepoint]
fn sock_send_length(_: BtfTracePointContext) {}

#[btf_tracepoint]
fn sock_recv_length(_: BtfTracePointContext) {}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
