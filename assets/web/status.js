// A run's progress or its error, on one line.
let latestRun = 0;

function receive() {
  const update = props.value;
  if (!update || update.run < latestRun) return;
  latestRun = update.run;
  const [line, bar] = [element.querySelector(".status"), element.querySelector("progress")];
  line.hidden = !update.message;
  line.dataset.state = update.state;
  line.querySelector("span").textContent = update.message;
  bar.hidden = update.state !== "working";
  if (update.fraction === null) bar.removeAttribute("value");
  else bar.value = update.fraction;
}

watch("value", receive);
receive();
