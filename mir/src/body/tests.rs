use super::*;

/// The body, and the text that each error points at.
fn parse(text: &str) -> (Body, Vec<&str>) {
    let mut errors = Vec::new();
    let body = Body::parse(text, Span::new(0, text.len()), &mut errors);
    (body, errors.iter().map(|error| &text[error.span]).collect())
}

fn operands<'a>(text: &'a str, body: &Body, instruction: usize) -> Vec<&'a str> {
    body.instructions[instruction].operands.of(&body.operands).iter().map(|operand| &text[operand.span]).collect()
}

#[test]
fn every_operand_has_its_own_span() {
    let written = [
        "killed %1.sub0:vreg_64(tied-def 0)",
        "-7",
        "i128 -1",
        "half 0xH3C00",
        "target-flags(lo, got) @\"a b\" + 4",
        "&memcpy",
        "<mcsymbol .Ltmp0>",
        "%subreg.sub1",
        "%stack.0.buffer",
        "blockaddress(@f, %ir-block.2)",
        "intpred(ult)",
        "shufflemask(0, undef)",
        "!DIExpression(DW_OP_plus_uconst, 8)",
        "CustomRegMask($r0,$r1)",
        "def_cfa $sp, 16",
        ".id0_VALU_DEP_1",
    ];
    let text = format!("bb.0:\n  dead %0:_(<2 x s16>) = nsw OP {} ; note", written.join(" /* why */, "));
    let (body, errors) = parse(&text);
    assert_eq!(errors, [""; 0]);
    assert_eq!(operands(&text, &body, 0), [&["dead %0:_(<2 x s16>)"], &written[..]].concat());
}

#[test]
fn a_memory_operand_is_read_whole() {
    let text = "bb.0:\n OP debug-location !3 :: (volatile load store syncscope(\"x\") acq_rel monotonic (p1) \
                on %ir.p + 8, align 4, addrspace 3)";
    let (body, errors) = parse(text);
    assert_eq!(errors, [""; 0]);
    let memory = body.memory[0];
    assert_eq!(memory.flags, MemoryFlags::VOLATILE | MemoryFlags::LOAD | MemoryFlags::STORE);
    assert_eq!((memory.ordering, memory.offset, memory.address_space), (Some(Ordering::AcquireRelease), 8, Some(3)));
}

#[test]
fn a_broken_line_keeps_its_registers_and_spares_the_next() {
    let text = "bb.0:\n  %0 = A 1 2, $r1 {\n  B %0\n }\nbb.x:\n  C";
    let (body, errors) = parse(text);
    assert_eq!(errors, ["2", "bb.x"]);
    assert_eq!(operands(text, &body, 0), ["%0", "1", "$r1"]);
    let shape: Vec<_> = body.instructions.iter().map(|i| (&text[i.opcode], i.is_broken, i.is_in_bundle)).collect();
    assert_eq!(shape, [("A", true, false), ("B", false, true), ("C", false, false)]);
}

#[test]
fn the_short_cut_for_registers_agrees_with_the_grammar() {
    for register in
        ["%1", "%a:vgpr", "%1:_(s1)", "%1(p3)", "%1(s65535)", "%1(s99999)", "%1:_(s32", "%1:(s32)", "%1:a.b"]
    {
        // A space before the comma keeps it off the short cut.
        let [fast, general] = [",", " ,"].map(|comma| {
            let text = format!("bb.0:\n A {register}{comma} 0");
            let (body, errors) = parse(&text);
            format!("{:?} {}", body.operands[0], errors.len())
        });
        assert_eq!(fast, general);
    }
}

#[test]
fn a_float_must_fit_its_type() {
    assert_eq!(
        parse("bb.0:\n A float 0.1\n A half 1.0e5\n A float 0x3FB999999999999A").1,
        ["1.0e5", "0x3FB999999999999A"]
    );
}
