const monthFormat = new Intl.DateTimeFormat(undefined, {
  month: "long",
  year: "numeric",
  timeZone: "UTC",
});

/** This month and the twelve before it. @param {Date} now */
export const months = (now) =>
  Array.from({ length: 13 }, (_, back) => {
    const month = new Date(Date.UTC(now.getFullYear(), now.getMonth() - back));
    return { value: month.toISOString().slice(0, 7), label: monthFormat.format(month) };
  });

/**
 * What a report can cover, as the query that asks for it. An invoice needs a calendar month.
 * @param {Date} now
 */
export const periods = (now) => [
  ...[7, 30, 365].map((days) => ({ value: `days=${days}`, label: `Last ${days} days` })),
  ...months(now).map(({ value, label }) => ({ value: `month=${value}`, label })),
];
