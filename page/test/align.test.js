import assert from "node:assert/strict";
import { test } from "node:test";

import { alignLines, common } from "../src/align.js";

test("a line whose registers have changed faces what it was", () => {
  const before = ["bb.0:", "%0 = COPY $x", "%1 = ADD %0", "RET %1"];
  const after = ["bb.0:", "$y = ADD $x", "RET $y"];
  assert.deepEqual(alignLines(before, after).map(String), ["0,0", "1,-1", "2,1", "3,2"]);
});

test("every line is shown once and in order, however large the versions are", () => {
  let seed = 1;
  const random = (/** @type {number} */ limit) => (seed = (seed * 48271) % 0x7fffffff) % limit;
  for (const size of [0, 1, 30, 3000]) {
    for (const variety of [2, 50, 100000]) {
      const before = Array.from({ length: size }, () => `OP${random(variety)} %${random(3)}`);
      const after = before.filter(() => random(20) > 0).map((it) => (random(20) > 0 ? it : "NEW"));
      const rows = alignLines(before, after);
      for (const [side, lines] of [before, after].entries()) {
        const shown = rows.map((row) => row[side]).filter((line) => line !== -1);
        assert.deepEqual(shown, [...lines.keys()]);
      }
      const pairs = common(before, after);
      assert.ok(pairs.every(([left, right]) => before[left] === after[right]));
      if (variety > 2) assert.ok(pairs.length >= Math.floor(size * 0.7), `${size} ${variety}`);
    }
  }
});
