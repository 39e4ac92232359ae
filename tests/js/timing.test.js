import assert from "node:assert/strict";
import { test } from "node:test";
import { timingOf, whenOf } from "../../frontend/src/schedules/timing.js";

test("an expression opens as the plainest choice that means the same", () => {
  const choices = {
    "5 7 * * *": "daily",
    "0 9 * * 1-5": "weekdays",
    "30 18 * * 0": "weekly",
    "0 0 28 * *": "monthly",
    "0 0 31 * *": "cron",
    "0 9 13 * 5": "cron",
    "*/5 * * * *": "cron",
  };
  for (const [expr, repeat] of Object.entries(choices)) {
    const when = whenOf({ kind: "cron", expr }, "UTC");
    assert.deepEqual([when.repeat, timingOf(when).expr], [repeat, expr]);
  }
});

test("an interval opens in its largest whole unit", () => {
  const when = whenOf({ kind: "interval", minutes: 180 }, "UTC");
  assert.deepEqual([when.every, when.unit, timingOf(when).minutes], ["3", "hours", 180]);
});

test("a single time opens on the profile's clock", () => {
  for (const run_at of ["2035-03-01T09:00:00+00:00", "2035-03-01T18:00:00"]) {
    assert.equal(whenOf({ kind: "once", run_at }, "Asia/Tokyo").moment, "2035-03-01T18:00");
  }
});
