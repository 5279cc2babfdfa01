//! The bundled tables, held against facts that llc and the targets' manuals give.

use mirverify_isa::*;

fn description(triple: &str, release: u32) -> &'static Description {
    Catalog::default().find(&Triple::parse(triple), release).unwrap()
}

fn subtarget(triple: &str, release: u32, cpu: &str, features: &str) -> Subtarget {
    Subtarget::new(description(triple, release), &Triple::parse(triple), cpu, features)
}

fn class_of(subtarget: &Subtarget, opcode: &str, slot: usize) -> &'static str {
    let description = subtarget.description();
    let slot = description.opcode_named(opcode).unwrap().slot(slot).unwrap();
    subtarget.slot_class(slot).map_or("", |class| description.class_name(class))
}

#[test]
fn triples_find_their_targets() {
    let catalog = Catalog::default();
    for (triple, name, os) in [
        ("amdgcn--amdpal", Some("AMDGPU"), Os::AmdPal),
        ("amdgcn", Some("AMDGPU"), Os::Unknown),
        ("r600--", Some("R600"), Os::Unknown),
        ("x86_64-linux-gnu", Some("X86"), Os::Linux),
        ("i686--", Some("X86"), Os::Unknown),
        ("i686-windows", Some("X86"), Os::Windows),
        ("arm64e-apple-ios", Some("AArch64"), Os::Darwin),
        ("arm64_32-apple-watchos5", Some("AArch64"), Os::Darwin),
        ("arm64eb", Some("AArch64"), Os::Unknown),
        ("thumbv8.1m.main-none-eabi", Some("ARM"), Os::Unknown),
        ("armv7eb-unknown-linux-gnu", Some("ARM"), Os::Linux),
        ("riscv32", Some("RISCV"), Os::Unknown),
        ("mips64-unknown-freebsd", Some("Mips"), Os::Other),
        ("ppc64le", Some("PowerPC"), Os::Unknown),
        ("spirv64v1.3-unknown-unknown", Some("SPIRV"), Os::Unknown),
        ("csky", None, Os::Unknown),
        ("", None, Os::Unknown),
    ] {
        let triple = Triple::parse(triple);
        for release in 21..=24 {
            assert_eq!(catalog.find(&triple, release).map(Description::name), name, "{triple}");
        }
        assert_eq!(triple.os(), os, "{triple}");
    }
    assert_eq!(Triple::from_march("x86-64").as_str(), "x86_64-unknown-linux-gnu");
    assert_eq!(Triple::parse("i686-pc-win32").with_march("x86-64").as_str(), "x86_64-pc-win32");
}

#[test]
fn the_nearest_release_is_older_if_it_can_be() {
    let (catalog, triple) = (Catalog::default(), Triple::parse("amdgcn"));
    assert_eq!(catalog.releases(), [19, 20, 21, 22, 23, 24]);
    assert_eq!(catalog.find(&triple, 30), None);
    assert_eq!([17, 21, 22, 30].map(|release| catalog.nearest(&triple, release).unwrap().release()), [19, 21, 22, 24]);
}

#[test]
fn every_name_finds_its_owner() {
    for target in Catalog::default().iter() {
        assert!(target.opcodes().enumerate().all(|(index, opcode)| opcode.index() == index));
        assert!(target.opcodes().all(|opcode| target.opcode_named(opcode.name()) == Some(opcode)));
        assert!(target.regs().all(|reg| target.reg_named(target.reg_name(reg)) == Some(reg)));
        assert!(target.subregs().all(|index| target.subreg_named(target.subreg_name(index)) == Some(index)));
        assert!(target.masks().all(|mask| target.mask_named(mask.name()) == Some(mask)));
        assert!(target.cpus().all(|cpu| target.knows_cpu(cpu)));
        assert_eq!(target.reg_named("noreg"), Some(Reg::NONE));
        assert_eq!(target.opcode_named("copy"), None);
    }
}

#[test]
fn registers_know_their_parts() {
    for release in 19..=24 {
        let gpu = description("amdgcn", release);
        let reg = |name| gpu.reg_named(name).unwrap();
        let class = |name| gpu.class_named(name).unwrap();
        let [sub1, sub2] = ["sub1", "sub2"].map(|name| gpu.subreg_named(name).unwrap());
        assert_eq!(gpu.sub_reg(reg("vgpr4_vgpr5"), sub1), Some(reg("vgpr5")));
        assert_eq!(gpu.sub_reg(reg("vgpr4_vgpr5"), sub2), None);
        assert_eq!(gpu.units(reg("vgpr4_vgpr5")).count(), 4);
        assert!(gpu.overlap(reg("vgpr4_vgpr5"), reg("vgpr5_vgpr6")));
        assert!(!gpu.overlap(reg("vgpr4_vgpr5"), reg("vgpr6_vgpr7")));
        assert!(gpu.has_aliases(reg("vgpr0")) && !gpu.has_aliases(reg("scc")));
        assert_eq!((gpu.subreg_bits(sub2), gpu.subreg_offset(sub2)), (Some(32), Some(64)));
        assert_eq!(gpu.subreg_numbered(sub2.index() as i64), Some(sub2));
        assert_eq!([0, -1, 1 << 40].map(|number| gpu.subreg_numbered(number)), [None; 3]);
        assert!(gpu.class_contains(class("vreg_64"), reg("vgpr1_vgpr2")));
        assert!(!gpu.class_contains(class("vreg_64_align2"), reg("vgpr1_vgpr2")));
        assert!(
            gpu.is_subclass(class("vgpr_32"), class("vs_32")) && !gpu.is_subclass(class("vs_32"), class("vgpr_32"))
        );
        assert_eq!(gpu.subclass_with_subreg(class("vreg_64"), sub2), None);
        assert_eq!(gpu.subreg_class(class("vreg_64"), sub1), Some(class("vgpr_32")));
        assert_eq!(gpu.matching_super_class(class("av_64"), class("vgpr_32"), sub1), Some(class("vreg_64")));
        assert_eq!(gpu.matching_super_class(class("sreg_64"), class("vgpr_32"), sub1), None);
        assert!(Subtarget::new(gpu, &Triple::parse("amdgcn"), "", "").class_holds_type(class("vgpr_32"), 16, 2, false));
        assert!(!Subtarget::new(gpu, &Triple::parse("amdgcn"), "", "").class_holds_type(
            class("vgpr_32"),
            64,
            0,
            false
        ));
        assert!(gpu.bank_covers(gpu.bank_named("vgpr").unwrap(), class("vreg_160")));
        let mask = gpu.mask_named("csr_amdgpu").unwrap();
        assert!(mask.preserves(reg("vgpr40")) && !mask.preserves(reg("vgpr0")));
    }
}

#[test]
fn image_opcodes_have_names_and_facts() {
    for release in 19..=24 {
        let opcode = description("amdgcn", release).opcode_named("IMAGE_SAMPLE_V4_V2_gfx10").unwrap();
        assert_eq!(opcode.slot_named(Key::new("dmask")), Some(4));
        assert_eq!(opcode.slot(0).unwrap().name(), Some("vdata"));
        let facts = ["mimg.data_dwords", "mimg.addr_dwords", "mimg.sampler", "mimg.store", "other"];
        assert_eq!(facts.map(|name| opcode.fact(Key::new(name))), [Some(4), Some(2), Some(1), Some(0), None]);
        assert!(opcode.is(OpcodeFlags::MAY_LOAD) && !opcode.is(OpcodeFlags::MAY_STORE));
    }
}

#[test]
fn the_standard_description_has_only_what_is_shared() {
    let standard = Description::standard(99);
    assert_eq!((standard.release(), standard.reg_count()), (NEWEST_BUNDLED, 1));
    assert!(standard.opcode_named("G_ASSERT_ZEXT").unwrap().is_generic());
    assert!(!standard.opcode_named("COPY").unwrap().is_generic());
    assert_eq!(standard.opcode_named("G_ADD").unwrap().slot(2).unwrap().kind(), SlotKind::GenericType(0));
    assert_eq!(Subtarget::new(standard, &Triple::parse("ve"), "x", "+y").pointer_bits(0), 64);

    let named = |name| standard.intrinsic_named(name).map(Intrinsic::name);
    assert_eq!(named("llvm.memcpy.inline.p0.p0.i32"), Some("llvm.memcpy.inline"));
    assert_eq!(named("llvm.trap"), Some("llvm.trap"));
    assert_eq!([named("llvm.trap.i32"), named("llvm.ctpopx"), named("llvm")], [None; 3]);
    assert!(standard.intrinsic_named("llvm.amdgcn.readfirstlane.i32").unwrap().is_convergent());
    assert!(!standard.intrinsic_named("llvm.ctpop.i8").unwrap().accesses_memory());
}

#[test]
fn wave_size_follows_the_cpu_unless_one_is_asked_for() {
    for release in 21..=24 {
        for (cpu, features, wave32) in [
            ("", "", false),
            ("gfx900", "-wavefrontsize64", false),
            ("gfx900", "+wavefrontsize32", true),
            ("gfx1100", "", true),
            ("gfx1100", "-wavefrontsize32", true),
            ("gfx1100", "+wavefrontsize64", false),
            ("gfx1100", "+wavefrontsize64,+wavefrontsize32", false),
            ("gfx1100", "+wavefrontsize64,-wavefrontsize64", true),
            ("gfx1250", "", true),
            ("gfx1250", "+wavefrontsize64", false),
        ] {
            let gpu = subtarget("amdgcn-amd-amdhsa", release, cpu, features);
            assert_eq!((gpu.has("wavefrontsize32"), gpu.has("wavefrontsize64")), (wave32, !wave32), "{cpu} {features}");
            let mask = gpu.description().class_named(&class_of(&gpu, "V_CMP_EQ_U32_e64", 0).to_lowercase()).unwrap();
            assert_eq!(gpu.class_bits(mask), if wave32 { 32 } else { 64 }, "{release} {cpu} {features}");
        }
    }
}

#[test]
fn features_come_from_the_triple_the_cpu_and_the_string() {
    for release in 21..=24 {
        for (triple, cpu, features, feature, expected) in [
            ("amdgcn-amd-amdhsa", "gfx900", "", "trap-handler", true),
            ("amdgcn--amdpal", "gfx900", "", "trap-handler", false),
            ("amdgcn-amd-amdhsa", "", "", "flat-address-space", true),
            ("amdgcn", "", "", "flat-address-space", false),
            ("amdgcn", "gfx942", "", "gfx90a-insts", true),
            ("amdgcn", "nonesuch", "+nonesuch", "nonesuch", false),
            ("x86_64", "skylake", "", "64bit-mode", true),
            ("i686", "skylake", "", "64bit-mode", false),
            ("x86_64", "", "+avx512f", "avx2", true),
            ("x86_64", "", "+avx512f,-sse4.1", "avx512f", false),
            ("thumbv7m-none-eabi", "", "", "mclass", true),
            ("thumbv7m-none-eabi", "generic", "", "mclass", true),
            ("thumbv7m-none-eabi", "cortex-a9", "", "mclass", false),
            ("thumbv7m-none-eabi", "cortex-a9", "", "thumb-mode", true),
            ("armv7-linux-gnu", "cortex-a9", "", "thumb-mode", false),
            ("thumbv6m", "", "", "thumb2", false),
            ("riscv64", "", "", "64bit", true),
            ("riscv64", "generic", "", "64bit", true),
            ("riscv32", "", "+v", "zve32x", true),
            ("arm64e-apple-ios", "", "", "pauth", true),
            ("arm64-apple-macos", "apple-m1", "", "lse", true),
            ("amdgcn", "fiji", "", "flat-for-global", true),
            ("amdgcn", "fiji", "-flat-for-global", "flat-for-global", false),
            ("amdgcn-amd-amdhsa", "tahiti", "", "flat-for-global", false),
        ] {
            let has = subtarget(triple, release, cpu, features).has(feature);
            assert_eq!(has, expected, "{release} {triple} {cpu} {features}: {feature}");
        }
    }
}

#[test]
fn classes_and_sizes_depend_on_the_subtarget() {
    for release in 19..=24 {
        let on = |triple, cpu, features| subtarget(triple, release, cpu, features);
        assert_eq!(class_of(&on("amdgcn", "gfx900", ""), "V_ADD_F64_e64", 0), "VReg_64");
        assert_eq!(class_of(&on("amdgcn", "gfx90a", ""), "V_ADD_F64_e64", 0), "VReg_64_Align2");
        assert_eq!(class_of(&on("amdgcn", "gfx90a", "-packed-fp32-ops"), "V_ADD_F64_e64", 0), "VReg_64_Align2");
        assert_eq!(class_of(&on("x86_64-linux", "", "+egpr"), "MOV32rm", 1), "GR64");
        assert_eq!(class_of(&on("i686-linux", "", ""), "MOV32rm", 1), "GR32");

        let gpr = description("riscv32", release).class_named("gpr").unwrap();
        assert_eq!([on("riscv32", "", ""), on("riscv64", "", "")].map(|riscv| riscv.class_bits(gpr)), [32, 64]);
        let gpu = on("amdgcn", "", "");
        assert_eq!([0, 3, 7, 1000].map(|space| gpu.pointer_bits(space)), [64, 32, 160, 64]);
        assert_eq!(gpu.index_bits(7), 32);
        assert_eq!(on("x86_64-linux-gnux32", "", "").pointer_bits(0), 32);

        let x18 = description("aarch64", release).reg_named("x18").unwrap();
        let systems = ["arm64-apple-macosx", "aarch64-linux-gnu", "aarch64-linux-android", "aarch64"];
        assert_eq!(systems.map(|triple| on(triple, "", "").reserved_by_default(x18)), [true, false, true, false]);
    }
}

#[test]
fn cpus_have_only_their_own_opcodes() {
    const DUAL: &str = "V_DUAL_MUL_F32_e32_X_MUL_F32_e32_gfx11";
    for release in 21..=24 {
        for (opcode, cpu, features, expected) in [
            ("V_MAC_F32_e32", "gfx900", "", Some(true)),
            ("V_MAC_F32_e32", "gfx1100", "", Some(false)),
            ("V_MAC_F32_e32", "", "", None),
            ("V_FMAC_F32_e32", "gfx906", "", Some(true)),
            ("V_FMAC_F32_e32", "gfx900", "+xnack", Some(false)),
            ("V_FMAC_F32_e32", "gfx900", "+dl-insts", None),
            ("V_MUL_LO_I32_e64", "gfx900", "", None),
            ("V_FMA_F16_e64", "gfx900", "", None),
            ("V_DIV_FIXUP_F16_e64", "gfx900", "", None),
            ("V_MOV_B64_PSEUDO", "gfx900", "", None),
            ("COPY", "gfx900", "", None),
            ("V_PK_ADD_F32", "gfx1250", "", (release > 21).then_some(true)),
            ("FLAT_LOAD_DWORD", "tahiti", "", Some(false)),
            ("FLAT_LOAD_DWORD", "gfx700", "", Some(true)),
            ("GLOBAL_LOAD_DWORD", "gfx803", "", Some(false)),
            ("BUFFER_LOAD_DWORDX4_LDS_OFFEN", "gfx942", "", Some(false)),
            ("BUFFER_LOAD_DWORDX4_LDS_OFFEN", "gfx950", "", Some(true)),
            ("IMAGE_SAMPLE_V1_V1_gfx10", "gfx1100", "", Some(false)),
            ("IMAGE_SAMPLE_V1_V1_gfx11", "gfx1100", "", Some(true)),
            ("V_WMMA_F32_16X16X16_F16_twoaddr_w64", "gfx1100", "", Some(false)),
            ("V_WMMA_F32_16X16X16_F16_twoaddr_w64", "gfx1100", "+wavefrontsize64", Some(true)),
            (DUAL, "gfx1100", "", Some(true)),
            (DUAL, "gfx1100", "+wavefrontsize64", Some(false)),
        ] {
            let gpu = subtarget("amdgcn-amd-amdhsa", release, cpu, features);
            let answer = gpu.supports(gpu.description().opcode_named(opcode).unwrap());
            assert_eq!(answer, expected, "{release} {opcode} {cpu} {features}");
        }
        let dual = description("amdgcn", release).opcode_named(DUAL).unwrap();
        let in_wave32 = |cpu| subtarget("amdgcn", release, cpu, "+wavefrontsize64").supports_in_other_wave_size(dual);
        assert_eq!(["gfx1100", "gfx1030"].map(in_wave32), [true, false]);
    }
}

/// LLVM 19 and 20 swap their operands and keep the opcode.
#[test]
fn ordered_comparisons_do_not_commute() {
    for release in Catalog::default().releases() {
        let commutes = |name| description("amdgcn", release).opcode_named(name).unwrap().commuted_slots().is_some();
        assert_eq!(["V_CMPX_EQ_U32_e32", "V_CMPX_GE_U32_e32", "V_CMPX_LE_U32_e64"].map(commutes), [true, false, false]);
    }
}
