// The TextMate grammar. It includes no other grammar: VS Code has none for LLVM IR, and .mir files
// stray from the YAML that its own accepts. No string or bracket reaches past its line, so
// half-typed text never recolours the rest of the file.

interface Rule {
  name?: string;
  contentName?: string;
  match?: string;
  begin?: string;
  end?: string;
  while?: string;
  captures?: Record<number, Rule>;
  patterns?: Rule[];
}

const re = String.raw;
const scope = (name: string): Rule => ({ name: `${name}.llvm-mir` });
const token = (name: string, match: string): Rule => ({ ...scope(name), match });

/** Gives the groups of a pattern, in order, a scope each. */
const groups = (...names: string[]): Record<number, Rule> =>
  Object.fromEntries(names.map((name, index) => [index + 1, scope(name)]));

/** Any of the space-separated words, whole. Keywords contain `-`, so `\b` would not do. */
const anyOf = (words: string): string =>
  re`(?<![\w.-])(?:${words.trim().split(/\s+/).join("|")})(?![\w.-])`;

const quoted = re`"[^"]*"?`;
const identifier = re`(?:[\w.$-]+|${quoted})`;

const doubleQuoted = token("string.quoted.double", quoted);
const number = token(
  "constant.numeric",
  re`(?<![\w.])-?(?:0x[HKLMR]?\h+|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)\b`,
);
const global = token("entity.name.function", `@${identifier}`);
const metadata = token("entity.other.attribute-name.metadata", re`![\w.]+`);

/** A line comment, which may hold a lit or FileCheck directive. */
function comment(opener: string): Rule {
  const directive = (keyword: string, patterns: Rule[]): Rule => ({
    begin: re`\G\s*(${keyword}:)`,
    end: "$",
    captures: groups("keyword.control.directive"),
    patterns,
  });
  return {
    ...scope("comment.line"),
    begin: opener,
    end: "$",
    captures: { 0: scope("punctuation.definition.comment") },
    patterns: [
      directive("(?:RUN|REQUIRES|UNSUPPORTED|XFAIL|DEFINE|REDEFINE)", [
        token("variable.language.substitution", re`%(?:\w+|\{[^{}]*\})`),
        token("constant.other.option", re`(?<=\s)--?[A-Za-z][\w-]*`),
        token("keyword.operator.shell", "[|<>]|&&"),
      ]),
      // A test chooses its own check prefixes; by convention they are in capitals.
      directive(re`(?!(?:NOTE|TODO|FIXME|XXX|COM):)[A-Z][A-Z\d][\w-]*(?:\{LITERAL\})?`, [
        { ...scope("variable.other.filecheck"), begin: re`\[\[`, end: re`\]\](?!\])|$` },
        { ...scope("string.regexp"), begin: re`\{\{`, end: re`\}\}(?!\})|$` },
      ]),
    ],
  };
}

const operandFlag = anyOf(`implicit implicit-def def dead killed undef internal early-clobber
  debug-use renamable tied-def`);
const instructionFlag = anyOf(`frame-setup frame-destroy nnan ninf nsz arcp contract afn reassoc nuw
  nsw nusw exact nneg disjoint samesign inbounds nofpexcept unpredictable noconvergent nomerge nonnull
  lr-split`);

const register = token("variable.other.register.physical", re`\$\w+`);
const references: Rule[] = [
  token("entity.name.label", re`%bb\.\d+[\w.$-]*`),
  token(
    "variable.other.constant.object",
    re`%(?:stack|fixed-stack|const|jump-table|subreg|ir|ir-block)\.${identifier}`,
  ),
  {
    match: re`(%[\w-]+)(\.\w+)?(?::(\w+))?`,
    captures: groups(
      "variable.other.register.virtual",
      "variable.other.property.subregister",
      "entity.name.type.class",
    ),
  },
  register,
];

const body: Rule[] = [
  comment(";"),
  { ...scope("comment.block"), begin: re`/\*`, end: re`\*/|$` },
  { match: re`^\s*(bb\.\d+[\w.$-]*)`, captures: groups("entity.name.label") },
  { match: re`^\s*(successors|liveins)(?=:)`, captures: groups("keyword.other.block") },
  {
    // The opcode is the first word of the line, or the first after `=`, that is not a flag.
    match: re`(?:^|=)\s*+((?:${instructionFlag}\s*+)*+)(?!${operandFlag})([A-Za-z]\w*+)(?![.-])`,
    captures: groups("storage.modifier", "support.function.opcode"),
  },
  token("storage.modifier", operandFlag),
  token(
    "keyword.other",
    anyOf(`load store from into on align basealign addrspace volatile non-temporal
    dereferenceable invariant syncscope unordered monotonic acquire release acq_rel seq_cst
    unknown-size unknown-address target-flags target-index intrinsic intpred floatpred shufflemask
    blockaddress liveout CustomRegMask debug-location debug-instr-number dbg-instr-ref pcsections
    pre-instr-symbol post-instr-symbol heap-alloc-marker cfi-type landing-pad ehfunclet-entry
    machine-block-address-taken ir-block-address-taken inlineasm-br-indirect-target call-frame-size
    sideeffect mayload maystore isconvergent alignstack unwind attdialect inteldialect regdef-ec regdef
    reguse clobber tiedto foldable`),
  ),
  token("support.type", anyOf(re`(?:[sipf]|bf)\d+ half bfloat float double vscale`)),
  ...references,
  global,
  token("entity.name.function", re`&[\w.$-]+`),
  metadata,
  doubleQuoted,
  number,
];

const ir: Rule[] = [
  comment(";"),
  { match: re`^\s*([\w.$-]+):`, captures: groups("entity.name.label") },
  token(
    "keyword.other",
    anyOf(`define declare target triple datalayout source_filename attributes
    global constant alias type distinct addrspace align label to`),
  ),
  token(
    "keyword.control",
    anyOf(`ret br switch indirectbr invoke callbr resume unreachable call tail
    phi select alloca load store fence cmpxchg atomicrmw getelementptr [if]cmp f?(?:add|sub|mul)
    [suf](?:div|rem) fneg shl [la]shr and or xor (?:fp)?trunc (?:[sz]|fp)ext fpto[su]i [su]itofp
    ptrtoint inttoptr bitcast addrspacecast (?:extract|insert)(?:element|value) shufflevector
    landingpad freeze va_arg`),
  ),
  token(
    "support.type",
    anyOf(re`void ptr i\d+ half bfloat float double fp128 x86_fp80 token metadata vscale`),
  ),
  token(
    "storage.modifier",
    anyOf(re`private internal external weak linkonce_odr hidden protected
    dso_local (?:local_)?unnamed_addr amdgpu_\w+ fastcc inreg noundef nounwind volatile inbounds nuw nsw`),
  ),
  token("constant.language", anyOf("true false null undef poison zeroinitializer none")),
  token("variable.other.local", `%${identifier}`),
  token("entity.other.attribute-name.group", re`#\d+`),
  global,
  metadata,
  doubleQuoted,
  number,
];

const yaml: Rule[] = [
  comment(re`(?<!\S)#`),
  {
    // `while`, unlike `end`, holds whatever rule is open inside the block.
    begin: re`^(?:(---)\s+)?([|>][-+\d]*)`,
    while: re`^(?=\s|$)`,
    captures: groups("entity.other.document", "keyword.control.block-scalar"),
    contentName: "meta.embedded.block.ir",
    patterns: [comment(re`\G\s+#`), ...ir],
  },
  {
    begin: re`^([ \t]*)(body)\s*:\s*([|>][-+\d]*)?`,
    while: re`^(?=\1[ \t]|\s*$)`,
    captures: { 2: scope("entity.name.tag"), 3: scope("keyword.control.block-scalar") },
    contentName: "meta.embedded.block.body",
    patterns: [comment(re`\G\s*#`), ...body],
  },
  token("entity.other.document", re`^(?:---|\.\.\.)(?!\S)`),
  {
    match: re`^(name)\s*:\s+([^\s#]+)`,
    captures: groups("entity.name.tag", "entity.name.function"),
  },
  token("entity.name.tag", re`(?<![\w-])[A-Za-z_][\w-]*+(?=\s*:(?!\S))`),
  { ...scope("string.quoted.single"), begin: "'", end: "'|$", patterns: references },
  doubleQuoted,
  token("constant.language", anyOf("true false")),
  number,
  token("string.unquoted", re`[A-Za-z_][\w.$-]*`),
];

export const grammar = { scopeName: "source.llvm-mir", patterns: yaml };

const log: Rule[] = [
  token("markup.heading", re`(?:[#;] )?\*\*\* IR Dump .*`),
  token("invalid.illegal", re`\*\*\* Bad machine code: .*`),
  {
    begin: re`(# Machine code for function )(.*)(?=:)(.*)`,
    // A dump that was cut short ends where the next thing starts.
    end: re`(# End machine code .*)|(?=\*\*\* (?:IR Dump|Bad machine)|# Machine code for )`,
    captures: groups("comment.line", "entity.name.function", "comment.line"),
    patterns: [
      // The opcode may follow a slot index, where a line of MIR would start.
      {
        match: re`^(\d+B)\s+(bb\.\d+[\w.$-]*)`,
        captures: groups("comment.block", "entity.name.label"),
      },
      {
        match: re`^(\d+B)(?:\s+([A-Z]\w*))?`,
        captures: groups("comment.block", "support.function.opcode"),
      },
      ...body,
    ],
  },
];

export const logGrammar = { scopeName: "source.llc-log", patterns: log };
