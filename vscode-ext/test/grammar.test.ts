import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { before, test } from "node:test";
import { loadWASM, OnigScanner, OnigString } from "vscode-oniguruma";
import { INITIAL, parseRawGrammar, Registry, type IGrammar } from "vscode-textmate";
import { grammar, logGrammar } from "../syntax/grammar";

const sample = readFileSync("test/sample.mir", "utf8");
let tokenizer: IGrammar;
let logTokenizer: IGrammar;

before(async () => {
  await loadWASM(readFileSync("node_modules/vscode-oniguruma/release/onig.wasm"));
  const registry = new Registry({
    onigLib: Promise.resolve({
      createOnigScanner: (patterns) => new OnigScanner(patterns),
      createOnigString: (text) => new OnigString(text),
    }),
    loadGrammar: () => Promise.resolve(null),
  });
  tokenizer = await registry.addGrammar(parseRawGrammar(JSON.stringify(grammar), "grammar.json"));
  logTokenizer = await registry.addGrammar(parseRawGrammar(JSON.stringify(logGrammar), "log.json"));
});

/** The scopes, outermost first, of the token that is «marked» in a quotation from the text. */
function scopesAt(text: string, quotation: string, by = tokenizer): string[] {
  const plain = quotation.replace(/[«»]/g, "");
  let stack = INITIAL;
  for (const line of text.split("\n")) {
    const { tokens, ruleStack } = by.tokenizeLine(line, stack);
    stack = ruleStack;
    if (!line.includes(plain)) continue;
    const start = line.indexOf(plain) + quotation.indexOf("«");
    const end = line.indexOf(plain) + quotation.indexOf("»") - 1;
    const token = tokens.find(({ startIndex, endIndex }) => startIndex <= start && end <= endIndex);
    assert.ok(token, `${quotation} is not one token`);
    return token.scopes.slice(1).map((scope) => scope.replace(/\.llvm-mir$/, ""));
  }
  assert.fail(`the text has no ${plain}`);
}

function check(text: string, outer: string[], expected: Record<string, string>): void {
  for (const [quotation, scopes] of Object.entries(expected)) {
    assert.deepEqual(scopesAt(text, quotation), [...outer, ...scopes.split(" ")], quotation);
  }
}

const BODY = ["meta.embedded.block.body"];
const IR = ["meta.embedded.block.ir"];

test("RUN and CHECK lines", () => {
  check(sample, [], {
    "«NOTE:»": "comment.line",
    "«RUN:»": "comment.line keyword.control.directive",
    "«-mcpu»=": "comment.line constant.other.option",
    "«%s» |": "comment.line variable.language.substitution",
    "«GFX9-LABEL:»": "comment.line keyword.control.directive",
    "{{«$»}}": "comment.line string.regexp",
  });
  check(sample, BODY, {
    "; «GFX9:»": "comment.line keyword.control.directive",
    "«ADDRESS:%[a-z]+»": "comment.line variable.other.filecheck",
    "]]«:vreg_64_align2 = COPY»": "comment.line",
  });
});

test("embedded IR", () => {
  check(sample, IR, {
    "«define»": "keyword.other",
    "«amdgpu_kernel»": "storage.modifier",
    "«@scale»": "entity.name.function",
    "«%out»)": "variable.other.local",
    "«#0» {": "entity.other.attribute-name.group",
    "  «body»:": "entity.name.label",
    "«store» i32": "keyword.control",
    "store «i32»": "support.type",
    "«poison»": "constant.language",
    "«left to the MIR»": "comment.line",
    '«"1,64"»': "string.quoted.double",
  });
});

test("YAML", () => {
  check(sample, [], {
    "«...»": "entity.other.document",
    "name: «scale» #": "entity.name.function",
    "«the kernel»": "comment.line",
    "«tracksRegLiveness»": "entity.name.tag",
    "«true»": "constant.language",
    "'«$vgpr0_vgpr1»'": "string.quoted.single variable.other.register.physical",
    "«spill-slot»": "string.unquoted",
    "size: «4»": "constant.numeric",
    "«body»: |": "entity.name.tag",
  });
});

test("body", () => {
  check(sample, BODY, {
    "«bb.0.body»:": "entity.name.label",
    "«successors»": "keyword.other.block",
    "«%bb.1»(": "entity.name.label",
    "«0x80000000»": "constant.numeric",
    "«%address»:": "variable.other.register.virtual",
    "%1:«vgpr_32»": "entity.name.type.class",
    "«.sub0»": "variable.other.property.subregister",
    "«nofpexcept»": "storage.modifier",
    "«V_MUL_F32_e32»": "support.function.opcode",
    "«-2»,": "constant.numeric",
    "«renamable»": "storage.modifier",
    "«$mode»": "variable.other.register.physical",
    "«%stack.0»": "variable.other.constant.object",
    '«"s_nop 0 ; wait"»': "string.quoted.double",
    "«sideeffect»": "comment.block",
    "«GLOBAL_STORE_DWORD»": "support.function.opcode",
    "(«store» (": "keyword.other",
    "«s32»": "support.type",
    "«%ir.out»": "variable.other.constant.object",
  });
});

test("types with a kind, and inline asm in words", () => {
  check('body: |\n  %0:_(bf16) = COPY %1(f16)\n  INLINEASM &"", attdialect, regdef:VGPR_32', BODY, {
    "«bf16»": "support.type",
    "(«f16»": "support.type",
    "«attdialect»": "keyword.other",
    "«regdef»": "keyword.other",
  });
});

test("opcodes of other targets", () => {
  check("body: |\n  early-clobber $sp = frame-setup t2STR_PRE $lr\n  tBX_RET 14", BODY, {
    "«early-clobber»": "storage.modifier",
    "«t2STR_PRE»": "support.function.opcode",
    "«tBX_RET»": "support.function.opcode",
  });
});

test("a dedent ends a block, with or without a document marker", () => {
  check("--- |\n  define void @f() {\nname: f\nbody: |\n  bb.0:\n\nalignment: 4", [], {
    "«name»": "entity.name.tag",
    "«alignment»": "entity.name.tag",
  });
  check("  body :\t| # why\n    bb.0:\n  stack: []", [], {
    "«why»": "meta.embedded.block.body comment.line",
    "«bb.0»": "meta.embedded.block.body entity.name.label",
    "«stack»": "entity.name.tag",
  });
});

test("half-typed text does not colour the next line", () => {
  for (const unfinished of ['INLINEASM &"nop', "S_NOP /* 0", "; CHECK: [[A", "; CHECK: {{a"]) {
    check(`body: |\n  ${unfinished}\n  S_ENDPGM 0`, BODY, {
      "«S_ENDPGM»": "support.function.opcode",
    });
  }
  check("reg: '$vg\nsize: 4", [], { "«size»": "entity.name.tag" });
});

test("a log has code only in its dumps", () => {
  const log = [
    "# Machine code for function f: NoPHIs",
    "16B\t  S_NOP 0",
    "32B\t  $vgpr0 = COPY $vgpr1",
    "# End machine code for function f.",
    "make: $target failed",
  ].join("\n");
  const scopes = (quotation: string) => scopesAt(log, quotation, logTokenizer);
  assert.deepEqual(scopes("«S_NOP» 0"), ["support.function.opcode"]);
  assert.deepEqual(scopes("COPY «$vgpr1»"), ["variable.other.register.physical"]);
  assert.deepEqual(scopes("«$target»"), []);
});
