//! Peaks, and occupancy as llc reports it.

use mir::TargetFlags;
use mirverify_verifier::{File, Options};
use model::analysis::pressure::Pressure;
use model::diagnostic::Example;
use model::release::ReleaseChoice;

/// `target` is a triple, a space and a CPU.
fn pressure(target: &str, release: u32, text: &str, dynamic_lds: u32) -> Pressure {
    let mut words = target.split(' ').map(str::to_owned);
    let flags = TargetFlags { triple: words.next(), cpu: words.next(), ..TargetFlags::default() };
    let file =
        File::open(text, &Options { flags, release: ReleaseChoice::Exact(release), ..Options::default() }).unwrap();
    file.with_function(file.outline.functions[0], |function| Pressure::of(function, dynamic_lds))
}

/// A kernel for groups of up to 256 that names one register of each kind.
fn kernel(registers: &str, lds: u32) -> String {
    let definitions = String::from_iter(registers.split(' ').map(|name| format!(", implicit-def ${name}")));
    format!(
        "--- |\n  define amdgpu_kernel void @k() \"amdgpu-flat-work-group-size\"=\"1,256\" {{ unreachable }}\n...\n\
         ---\nname: k\nmachineFunctionInfo: {{ isEntryFunction: true, ldsSize: {lds} }}\n\
         body: |\n  bb.0:\n    S_NOP 0{definitions}\n    S_ENDPGM 0\n"
    )
}

/// Each line of the table has a release, a CPU, bytes of LDS, the last `; Occupancy:` that this command printed for the
/// kernel, and its registers: `llc -mtriple=amdgcn-amd-amdhsa -mcpu=CPU -start-after=livedebugvalues`.
#[test]
fn the_occupancy_of_allocated_code_is_what_llc_reports() {
    for line in include_str!("occupancy.txt").lines() {
        let [release, cpu, lds, waves, registers] = line.splitn(5, ' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let text = kernel(registers, lds.parse().unwrap());
        let found = pressure(&format!("amdgcn-amd-amdhsa {cpu}"), release.parse().unwrap(), &text, 0);
        assert_eq!(found.occupancy.unwrap().waves.to_string(), waves, "{line}");
    }
}

#[test]
fn occupancy_names_its_limit_and_its_steps() {
    let occupancy = |lds| pressure("amdgcn gfx942", 23, &kernel("vgpr147", 0), lds).occupancy.unwrap();
    let (plain, with_lds) = (occupancy(0), occupancy(32_768));
    assert_eq!((plain.waves, &plain.limited_by[..]), (3, &["VGPR"][..]));
    assert_eq!((plain.allowances[0].drops_above, plain.allowances[0].rises_at), (Some(168), Some(128)));
    assert_eq!((with_lds.waves, &with_lds.limited_by[..]), (2, &["LDS"][..]));
    assert_eq!((with_lds.allowances[0].drops_above, with_lds.allowances[0].rises_at), (Some(256), None));
}

#[test]
fn a_peak_has_its_place_and_what_is_live_there() {
    let text = Example::file(
        "%0:vreg_128 = IMPLICIT_DEF\n%1:av_64 = IMPLICIT_DEF\n%2:vgpr_32 = COPY %1.sub0\n\
         S_ENDPGM 0, implicit %0.sub0_sub1, implicit %2, implicit %1, implicit $vgpr9",
    );
    let found = pressure("amdgcn gfx90a", 23, &text, 0);
    let [summit] = &found.peaks[..] else { panic!() };
    assert_eq!((summit.peak.kind, summit.peak.registers, &text[summit.peak.span.range()]), ("VGPR", 6, "COPY"));
    let live = Vec::from_iter(summit.live.iter().map(|live| format!("{} {}", live.name, live.registers)));
    assert_eq!(live, ["$vgpr9 1", "%0.sub0_sub1 2", "%1 2", "%2 1"]);
}
