//! Counts the bytes of regular files on storage. Its hooks are the exits of the kernel's own
//! functions; where those are not allowed, `syscalls` calls the same code.

use aya_ebpf::macros::fexit;
use aya_ebpf::programs::FExitContext;
use foretime_ebpf::Field;

use crate::kernel::{Address, Typed, current_task};
use crate::member::Member;
use crate::sockets::IPPROTO_TCP;

/// The kinds of file, in an inode's mode.
const TYPE: u16 = 0o170_000;
const REGULAR: u16 = 0o100_000;
const SOCKET: u16 = 0o140_000;

#[derive(Clone, Copy, PartialEq)]
#[repr(u64)]
enum Medium {
    /// A pipe, a socket, a device, memory or the kernel's own files. Zero, as new storage is.
    Other = 0,
    Local,
    Remote,
}

/// The medium of the last file that a task used in one direction. Files that share their
/// operations share a medium, so this saves four reads of kernel memory on most calls.
#[repr(C)]
pub struct Recent {
    operations: usize,
    medium: Medium,
}

/// An open file, and the address of its `file_operations`.
#[derive(Clone, Copy)]
pub struct File {
    pub address: Address,
    operations: usize,
}

impl File {
    #[inline(always)]
    pub fn of_pointer(file: *const u8) -> Self {
        let file = Typed(file);
        let (address, operations) = (file.address(), file.get(Field::FileOperations));
        Self {
            address,
            operations,
        }
    }

    #[inline(always)]
    pub fn of_descriptor(task: Typed, descriptor: u64) -> Self {
        let table = task.follow(Field::TaskFiles).follow(Field::FilesTable);
        let files: Address = table.get(Field::TableFiles);
        // The kernel, too, ignores the register's upper half.
        let address: Address = files.read(descriptor as u32 as usize * size_of::<usize>());
        let operations = address.get(Field::FileOperations);
        Self {
            address,
            operations,
        }
    }

    /// The `struct sock` behind a socket.
    #[inline(always)]
    pub fn sock(self) -> Option<Address> {
        let mode: u16 = self.address.follow(Field::FileInode).get(Field::InodeMode);
        let socket = (mode & TYPE == SOCKET).then(|| self.address.follow(Field::FilePrivate));
        socket.map(|socket| socket.follow(Field::SocketSock))
    }

    #[inline(always)]
    fn is_on_overlay(self) -> bool {
        const OVERLAYFS: u32 = 0x794c_7630;
        let inode = self.address.follow(Field::FileInode);
        let magic: u64 = inode.follow(Field::InodeSuper).get(Field::SuperMagic);
        magic as u32 == OVERLAYFS
    }

    #[inline(always)]
    fn medium(self, recent: &mut Recent) -> Medium {
        if recent.operations != self.operations {
            let inode = self.address.follow(Field::FileInode);
            recent.operations = self.operations;
            recent.medium = match inode.get::<u16>(Field::InodeMode) & TYPE {
                REGULAR => file_system(inode.follow(Field::InodeSuper).get(Field::SuperMagic)),
                _ => Medium::Other,
            };
        }
        recent.medium
    }
}

/// The numbers are those of statfs(2).
#[inline(always)]
fn file_system(magic: u64) -> Medium {
    match magic as u32 {
        0x0102_1994 // tmpfs, with /dev/shm and memfd
        | 0x8584_58f6 // ramfs
        | 0x9584_58f6 // hugetlbfs
        | 0x1980_0202 // mqueue
        | 0x9fa0 // proc
        | 0x6265_6572 // sysfs
        | 0x0027_e0eb // cgroup
        | 0x6367_7270 // cgroup2
        | 0x0765_5821 // resctrl
        | 0x6265_6570 // configfs
        | 0x6462_6720 // debugfs
        | 0x7472_6163 // tracefs
        | 0x7363_6673 // securityfs
        | 0xf97c_ff8c // selinuxfs
        | 0xcafe_4a11 // bpf
        | 0xde5e_81e4 // efivarfs
        | 0x4249_4e4d // binfmt_misc
        | 0x0904_1934 // anonymous inodes, such as an eventfd
        => Medium::Other,
        0x6969 // NFS
        | 0x0bd0_0bd0 // Lustre
        | 0x4750_4653 // GPFS
        | 0x1983_0326 // BeeGFS
        | 0x00c3_6400 // Ceph
        | 0xaad7_aaea // PanFS
        | 0x1803_1977 // Weka
        | 0x2003_0528 // OrangeFS
        | 0xff53_4d42 // CIFS
        | 0xfe53_4d42 // SMB 2
        | 0x5346_414f // OpenAFS
        | 0x6b41_4653 // kAFS
        | 0x0116_1970 // GFS2
        | 0x7461_636f // OCFS2
        | 0x0102_1997 // 9P
        | 0x6573_5546 // FUSE: on clusters mostly DAOS, Gluster, CVMFS or an object store
        => Medium::Remote,
        _ => Medium::Local,
    }
}

#[inline(always)]
pub fn count_read(member: &mut Member, file: File, bytes: u64) {
    match file.medium(&mut member.last_read) {
        Medium::Local => member.traffic.local_read += bytes,
        Medium::Remote => member.traffic.remote_read += bytes,
        Medium::Other => return,
    }
    member.traffic.file_calls += 1;
}

#[inline(always)]
pub fn count_write(member: &mut Member, file: File, bytes: u64) {
    match file.medium(&mut member.last_written) {
        Medium::Local => member.traffic.local_write += bytes,
        Medium::Remote => member.traffic.remote_write += bytes,
        Medium::Other => return,
    }
    member.traffic.file_calls += 1;
}

/// Counts a copy within the kernel. The socket hooks see all that it sends and all that it
/// receives but from TCP, which hands over its pages by a way of its own.
#[inline(always)]
pub fn count_copy(member: &mut Member, from: File, to: File, bytes: u64) {
    count_read(member, from, bytes);
    count_write(member, to, bytes);
    if let Some(sock) = from.sock()
        && sock.get::<u16>(Field::SockProtocol) == IPPROTO_TCP
    {
        member.traffic.tcp_read += bytes;
        member.traffic.socket_calls += 1;
    }
}

/// The calling task, if it is a member, and the bytes that the function moved, if any.
#[inline(always)]
fn moved<'a>(context: &FExitContext) -> Option<(&'a mut Member, u64)> {
    let member = Member::current()?;
    let result = context.ret::<i64>().ok()?;
    (result > 0).then_some((member, result as u64))
}

macro_rules! count_at_exit {
    ($count:ident: $($function:ident),+) => {$(
        #[fexit]
        fn $function(context: FExitContext) {
            if let Some((member, bytes)) = moved(&context) {
                $count(member, File::of_pointer(context.arg(0)), bytes);
            }
        }
    )+};
}

count_at_exit!(count_read: vfs_read, vfs_readv);
count_at_exit!(count_write: vfs_write, vfs_writev);

#[fexit]
fn do_splice(context: FExitContext) {
    if let Some((member, bytes)) = moved(&context) {
        let from = File::of_pointer(context.arg(0));
        count_copy(member, from, File::of_pointer(context.arg(2)), bytes);
    }
}

#[fexit]
fn vfs_copy_file_range(context: FExitContext) {
    if let Some((member, bytes)) = moved(&context) {
        let from = File::of_pointer(context.arg(0));
        let to = File::of_pointer(context.arg(2));
        // overlayfs has called this same function on the files beneath, and that call has counted.
        if !(from.is_on_overlay() && to.is_on_overlay()) {
            count_copy(member, from, to, bytes);
        }
    }
}

#[fexit]
fn do_sendfile(context: FExitContext) {
    if let Some((member, bytes)) = moved(&context) {
        let from = File::of_descriptor(current_task(), context.arg(1));
        let to = File::of_descriptor(current_task(), context.arg(0));
        count_copy(member, from, to, bytes);
    }
}
