//! Makes IR functions of the cases in `functions.txt`.

use crate::table;

pub struct Case {
    operand: String,
    result: String,
    pub code: String,
    /// That of `%p`.
    space: u32,
}

/// How a function gets its operands and gives its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    /// That of C, with the lane as a fourth argument.
    Native,
    VectorRegisters,
    /// Operands that all lanes share make llc choose the scalar ALU.
    ScalarRegisters,
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (types, code) in table::cases(include_str!("functions.txt")) {
        let (operand, result) = types.split_once(':').unwrap_or((&types, &types));
        // Flat, global and shared memory.
        for &space in if code.contains("SPACE") { &[0, 1, 3][..] } else { &[0] } {
            let code = code.replace("SPACE", &format!("addrspace({space})"));
            cases.push(Case { operand: operand.to_owned(), result: result.to_owned(), code, space });
        }
    }
    cases
}

/// A module with a function `f{number}` for each case.
pub fn module(cases: &[Case], convention: Convention) -> String {
    let functions: String = cases.iter().enumerate().map(|(number, case)| function(number, case, convention)).collect();
    // Where denormals are flushed, llc makes `V_MAD_F32` of a product and a sum.
    functions + "attributes #0 = { \"denormal-fp-math-f32\"=\"preserve-sign\" }\n"
}

fn function(number: usize, case: &Case, convention: Convention) -> String {
    let Case { operand, result, code, space } = case;
    let (on_gpu, natively) = code.split_once(" => ").unwrap_or((code, code));
    let code = if convention == Convention::Native { natively } else { on_gpu };
    let mut body = String::new();
    for (name, whole) in [("a", "x"), ("b", "y"), ("c", "z")] {
        let bits = bits(operand);
        let narrow = if bits == 64 { "bitcast" } else { "trunc" };
        body += &format!("%{name}.bits = {narrow} i64 %{whole} to i{bits}; ");
        body += &format!("%{name} = bitcast i{bits} %{name}.bits to {operand}; ");
    }
    if convention != Convention::Native && code.contains("%lane") {
        body += "%low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0); ";
        body += "%lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low); ";
    }
    if code.contains("addrspace") {
        body += &format!("%p = inttoptr i64 %base to ptr addrspace({space}); ");
    }
    let (bits, widen) = (bits(result), if bits(result) == 64 { "bitcast" } else { "zext" });
    body += &format!("{code}; %r.bits = bitcast {result} %r to i{bits}; %all = {widen} i{bits} %r.bits to i64; ");

    let place = if convention == Convention::ScalarRegisters { "inreg" } else { "" };
    let arguments = ["x", "y", "z", "base"].map(|name| format!("i64 {place} %{name}")).join(", ");
    let text = match convention {
        Convention::Native => format!("define i64 @f{number}({arguments}, i32 %lane) {{; {body}ret i64 %all"),
        // A shader returns floats in vector registers.
        _ => format!(
            "define amdgpu_gs <2 x float> @f{number}({arguments}) #0 {{; \
             {body}%pair = bitcast i64 %all to <2 x float>; ret <2 x float> %pair"
        ),
    };
    text.replace("; ", "\n") + "\n}\n"
}

fn bits(ty: &str) -> u32 {
    match ty {
        "i8" => 8,
        "i16" | "half" => 16,
        "i32" | "float" | "<2 x i16>" | "<4 x i8>" => 32,
        _ => 64,
    }
}
