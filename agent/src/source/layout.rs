//! Finds where this kernel keeps each field that the probes read. Rust's BPF target has no
//! relocations for that, so the offsets are looked up in the kernel's BTF before loading.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use anyhow::{Context, Result};
use btf_rs::{Backend, Btf, BtfType, Struct, Type};
use foretime_ebpf::{ABSENT, Field};
use nix::sys::memfd::{MFdFlags, memfd_create};

const KERNEL_BTF: &str = "/sys/kernel/btf/vmlinux";

/// The offset in bits of each of [`Field::ALL`].
pub fn offsets() -> Result<Vec<u32>> {
    let btf = kernel_btf().with_context(|| format!("cannot read {KERNEL_BTF}"))?;
    let mut structures = HashMap::new();
    let mut find = |path: &'static str| {
        let (name, members) = path.split_once('.')?;
        let structure = structures.entry(name);
        let structure = structure.or_insert_with(|| structure_named(&btf, name));
        offset_within(&btf, structure.clone()?, members)
    };
    let offsets = Field::ALL.iter().map(|field| {
        let offset = field.paths().iter().find_map(|path| find(path));
        offset
            .or(field.is_optional().then_some(ABSENT))
            .with_context(|| format!("this kernel has no {}", field.paths()[0]))
    });
    offsets.collect()
}

/// Mapping the types takes a fraction of the time and memory that parsing them all does. Older
/// kernels do not let their file be mapped, so a copy is.
fn kernel_btf() -> Result<Btf> {
    let mut copy = File::from(memfd_create("btf", MFdFlags::MFD_CLOEXEC)?);
    io::copy(&mut File::open(KERNEL_BTF)?, &mut copy)?;
    let path = format!("/proc/self/fd/{}", copy.as_raw_fd());
    Ok(Btf::from_file_with_backend(path, Backend::Mmap)?)
}

fn structure_named(btf: &Btf, name: &str) -> Option<Type> {
    let mut types = btf.resolve_types_by_name(name).ok()?.into_iter();
    types.find(|found| matches!(found, Type::Struct(_)))
}

/// Follows a path of members' names and arrays' indices, such as `rss_stat.1.count`.
fn offset_within(btf: &Btf, mut within: Type, path: &str) -> Option<u32> {
    let mut total = 0;
    for step in path.split('.') {
        let (offset, next) = match within {
            Type::Struct(outer) | Type::Union(outer) => member(btf, &outer, step)?,
            Type::Array(array) => {
                let element = type_of(btf, &array)?;
                (step.parse::<u32>().ok()? * bits(&element)?, element)
            }
            _ => return None,
        };
        (total, within) = (total + offset, next);
    }
    Some(total)
}

/// Looks within anonymous members too, as C does.
fn member(btf: &Btf, outer: &Struct, name: &str) -> Option<(u32, Type)> {
    outer.members.iter().find_map(|candidate| {
        let offset = candidate.bit_offset();
        match btf.resolve_name(candidate).unwrap_or_default().as_str() {
            "" => match type_of(btf, candidate)? {
                Type::Struct(inner) | Type::Union(inner) => {
                    member(btf, &inner, name).map(|(further, found)| (offset + further, found))
                }
                _ => None,
            },
            found if found == name => Some((offset, type_of(btf, candidate)?)),
            _ => None,
        }
    })
}

/// The type beneath any aliases and qualifiers.
fn type_of(btf: &Btf, typed: &dyn BtfType) -> Option<Type> {
    use Type::{Const, TypeTag, Typedef, Volatile};
    btf.chained_type_iter(typed)
        .find(|found| !matches!(found, Typedef(_) | Const(_) | Volatile(_) | TypeTag(_)))
}

fn bits(element: &Type) -> Option<u32> {
    let bytes = match element {
        Type::Int(integer) => integer.size(),
        Type::Struct(structure) => structure.size(),
        _ => return None,
    };
    u32::try_from(bytes * 8).ok()
}
