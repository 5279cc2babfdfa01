//! What the view of a CFG shows.

use mir::TargetFlags;
use mirverify_verifier::{File, Options};
use model::analysis::graph::Graph;
use model::diagnostic::Example;

#[test]
fn blocks_carry_live_ins_pressure_and_faults() {
    let text = Example::file(
        "bb.0:\n  successors: %bb.7, %bb.7\n  %0:vreg_64 = IMPLICIT_DEF\nbb.7:\n  S_NOPP 0\n  S_ENDPGM 0, implicit %0.sub1",
    );
    let flags = TargetFlags { triple: Some("amdgcn".into()), cpu: Some("gfx900".into()), ..TargetFlags::default() };
    let options = Options { flags, ..Options::default() };
    let file = File::open(&text, &options).unwrap();
    let function = file.outline.functions[0];
    let on_typo: Vec<_> = file.check().into_iter().filter(|found| found.message.contains("S_NOPP")).collect();
    let Graph { blocks, edges, .. } = file.with_function(function, |function| Graph::of(function, &on_typo));
    assert_eq!(edges, [(0, 1)]);
    assert_eq!((blocks[0].errors, blocks[1].errors), (0, 1));
    assert_eq!((&*blocks[1].label, blocks[1].instructions), ("bb.7", 2));
    assert_eq!(blocks[1].live_ins, ["%0.sub1"]);
    assert_eq!(blocks[1].pressure, [("VGPR".to_owned(), 1)]);
}
