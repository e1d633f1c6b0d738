// A run's progress or its error, on one line, and whether its result is stale.
followRuns((update) => {
  drawStatus(find(".status"), update);
  if (update.form) stale.set(update.form);
});
