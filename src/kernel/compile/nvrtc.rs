//! Compiling through NVRTC.

use std::ffi::{CString, c_char, c_int};
use std::path::Path;
use std::ptr::null;

use anyhow::{Context, Result, ensure};
use libloading::Library;

use super::{Includes, Job, read, toolkit};

type Program = usize;

/// NVRTC has none of the host's headers. These are the ones that kernels include for their integer
/// types, or for functions that it has built in.
const HOST_HEADERS: [&str; 12] = [
    "cstdint", "stdint.h", "cstddef", "stddef.h", "cmath", "math.h", "cstdio", "stdio.h",
    "cassert", "assert.h", "cfloat", "float.h",
];
const STAND_IN: &std::ffi::CStr = c"#pragma once
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef unsigned long uint64_t; typedef unsigned long uintptr_t;
#define INFINITY __int_as_float(0x7f800000)
#define FLT_MAX 3.40282347e+38f
";

pub fn compile(library: &Path, job: &Job<'_>) -> Result<String> {
    let (builtins, headers) = toolkit::companions(library);
    let includes = Includes::new(job);
    let folders = job.source.parent().into_iter().chain(
        includes
            .folders()
            .iter()
            .chain(&headers)
            .map(|folder| folder.as_path()),
    );
    // It always optimises, and it knows nothing of the folder that relative paths start from.
    let flags = Vec::from_iter(
        Includes::other_flags(job)
            .filter(|flag| !flag.starts_with("-O"))
            .cloned(),
    );
    let flags = Job {
        flags: &flags,
        ..*job
    }
    .all_flags()
    .into_iter();
    let flags = flags
        .chain(["-default-device".into()])
        .chain(folders.map(|folder| format!("-I{}", folder.display())));
    let flags = flags.map(CString::new).collect::<Result<Vec<_>, _>>()?;
    let (text, name) = (
        CString::new(read(job.source)?)?,
        CString::new(job.source.as_os_str().as_encoded_bytes())?,
    );
    let (instance, stand_ins) = (
        job.instance.map(CString::new).transpose()?,
        HOST_HEADERS.map(|name| CString::new(name).unwrap_or_default()),
    );
    let pointers = |strings: &[CString]| {
        strings
            .iter()
            .map(|string| string.as_ptr())
            .collect::<Vec<_>>()
    };

    // SAFETY: the libraries are NVRTC's, the signatures are its documented ones, every string and
    // list outlives its call, and each text is fetched into as many bytes as NVRTC asked for.
    unsafe {
        let _builtins: Vec<_> = builtins.iter().map(|path| Library::new(path)).collect();
        let nvrtc =
            Library::new(library).with_context(|| format!("cannot load {}", library.display()))?;
        type Create = unsafe extern "C" fn(
            *mut Program,
            *const c_char,
            *const c_char,
            c_int,
            *const *const c_char,
            *const *const c_char,
        ) -> u32;
        let mut program = 0;
        let contents = [STAND_IN.as_ptr(); HOST_HEADERS.len()];
        let created = nvrtc.get::<Create>(b"nvrtcCreateProgram")?(
            &raw mut program,
            text.as_ptr(),
            name.as_ptr(),
            contents.len() as c_int,
            contents.as_ptr(),
            pointers(&stand_ins).as_ptr(),
        );
        ensure!(
            created == 0,
            "nvrtcCreateProgram fails with error {created}"
        );
        let instance = instance
            .as_ref()
            .map_or(null(), |instance| instance.as_ptr());
        if !instance.is_null() {
            nvrtc.get::<unsafe extern "C" fn(Program, *const c_char) -> u32>(
                b"nvrtcAddNameExpression",
            )?(program, instance);
        }
        type Compile = unsafe extern "C" fn(Program, c_int, *const *const c_char) -> u32;
        let status = nvrtc.get::<Compile>(b"nvrtcCompileProgram")?(
            program,
            flags.len() as c_int,
            pointers(&flags).as_ptr(),
        );

        let what = if status == 0 { "PTX" } else { "ProgramLog" };
        let mut size = 0;
        nvrtc.get::<unsafe extern "C" fn(Program, *mut usize) -> u32>(
            format!("nvrtcGet{what}Size").as_bytes(),
        )?(program, &raw mut size);
        let mut bytes = vec![0u8; size.max(1)];
        nvrtc.get::<unsafe extern "C" fn(Program, *mut u8) -> u32>(
            format!("nvrtcGet{what}").as_bytes(),
        )?(program, bytes.as_mut_ptr());
        nvrtc.get::<unsafe extern "C" fn(*mut Program) -> u32>(b"nvrtcDestroyProgram")?(
            &raw mut program,
        );
        let text = String::from_utf8_lossy(&bytes)
            .trim_end_matches('\0')
            .to_owned();
        ensure!(status == 0, "NVRTC says:\n{}", text.trim_end());
        Ok(text)
    }
}
