//! `target import`, against stand-ins for LLVM and the compiler.
#![cfg(unix)]

use std::fs;
use std::process::Command;

use isa::Description;
use tempfile::TempDir;

const LLVM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/import/llvm");

struct Outcome {
    status: i32,
    said: String,
    description: Option<&'static Description>,
}

/// `faults` tells the stand-ins which parts of the extractor are to fail.
fn import(target: &str, faults: &[(&str, &str)]) -> Outcome {
    let folder = TempDir::new().unwrap();
    fs::create_dir_all(folder.path().join("include/llvm/CodeGen")).unwrap();
    fs::write(folder.path().join("include/llvm/CodeGen/TargetInstrInfo.h"), "").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_mirverify"));
    command.current_dir(&folder).args(["target", "import", "--llvm-config", LLVM, target]);
    command.env("MIRVERIFY_DATA_DIR", "data").env("CXX", format!("{LLVM}/bin/c++")).envs(faults.iter().copied());
    let output = command.output().unwrap();
    Outcome {
        status: output.status.code().unwrap(),
        said: String::from_utf8(output.stderr).unwrap(),
        description: Description::load(folder.path().join(format!("data/targets/{target}-99.isa"))).ok(),
    }
}

#[test]
fn a_whole_import_has_no_warning() {
    let Outcome { status, said, description } = import("Toy", &[]);
    assert!(status == 0 && description.is_some() && !said.contains("warning"), "{said}");
}

#[test]
fn a_probe_that_fails_costs_only_its_own_facts() {
    let faults = [("BAD_SOURCE", "branches"), ("BAD_OBJECT", "constants"), ("BAD_RUN", "registers")];
    let Outcome { status, said, description } = import("Toy", &faults);
    assert_eq!(status, 0, "{said}");
    for words in [
        "how its branches end a block, as the probe `branches` does not compile against this LLVM: branches.cpp:7: error",
        "`constants` does not link: undefined reference to gone()",
        "its reserved and callee-saved registers, as the probe `registers` failed: LLVM ERROR: gave up",
    ] {
        assert!(said.contains(words), "{said}");
    }
    assert_eq!(description.unwrap().function_info().unwrap().map(|it| it.key).collect::<Vec<_>>(), ["isLeaf"]);
}

#[test]
fn a_library_that_is_not_built_costs_only_its_probe() {
    let Outcome { status, said, description } = import("AMDGPU", &[]);
    assert!(status == 0 && said.matches("the probe").count() == 1, "{said}");
    assert!(said.contains("the opcodes of each CPU") && said.contains("libLLVMAMDGPUDisassembler.a"), "{said}");
    assert!(description.unwrap().branches().is_some(), "those of the bundled release stand in");
}

#[test]
fn nothing_is_stored_without_the_tables() {
    for fault in ["BAD_SOURCE", "BAD_OBJECT", "BAD_RUN"] {
        let Outcome { status, said, description } = import("Toy", &[(fault, "tables")]);
        assert!(status == 2 && description.is_none() && said.contains("the extractor"), "{said}");
    }
}
