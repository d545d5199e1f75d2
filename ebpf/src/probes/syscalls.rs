//! One program for files and hints alike, for kernels that allow no probe on a function's exit.

use aya_ebpf::macros::btf_tracepoint;
use aya_ebpf::programs::BtfTracePointContext;
use foretime_ebpf::{Call, Field, SYSCALLS};

use crate::files::{File, count_copy, count_read, count_write};
use crate::hints::note_device;
use crate::kernel::{Typed, current_task, is_compat};
use crate::member::Member;

#[unsafe(no_mangle)]
static CALLS: [u8; SYSCALLS] = [0; SYSCALLS];

const READ: u8 = Call::Read as u8;
const WRITE: u8 = Call::Write as u8;
const SENDFILE: u8 = Call::Sendfile as u8;
const SPLICE: u8 = Call::Splice as u8;
const POLL: u8 = Call::Poll as u8;
const IOCTL: u8 = Call::Ioctl as u8;

/// Every system call on the node passes here, so the cheapest tests come first.
#[btf_tracepoint]
fn sys_exit(context: BtfTracePointContext) {
    let registers = Typed(context.arg(0));
    let Some(call) = CALLS.get(registers.get::<u32>(Field::CallNumber) as usize) else {
        return;
    };
    // SAFETY: a reference is valid to read. Volatile, because the loader changes the table.
    let call = unsafe { core::ptr::read_volatile(call) };
    if call == 0 {
        return;
    }
    let task = current_task();
    let Some(member) = Member::of(task) else {
        return;
    };
    if is_compat(task) {
        return;
    }
    let file = |argument| File::of_descriptor(task, registers.get(argument));
    let result = context.arg::<i64>(1);
    let bytes = result as u64;
    match (call, result) {
        (READ, 1..) => count_read(member, file(Field::CallFirst), bytes),
        (WRITE, 1..) => count_write(member, file(Field::CallFirst), bytes),
        (SENDFILE, 1..) => {
            count_copy(
                member,
                file(Field::CallSecond),
                file(Field::CallFirst),
                bytes,
            );
        }
        (SPLICE, 1..) => count_copy(
            member,
            file(Field::CallFirst),
            file(Field::CallThird),
            bytes,
        ),
        (POLL, 0) => member.traffic.empty_polls += 1,
        (IOCTL, _) => note_device(member, file(Field::CallFirst)),
        _ => {}
    }
}
