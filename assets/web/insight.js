// A compiled vector's tokens and neighbours.
function receive() {
  const insight = props.value?.result;
  if (!insight) return;
  find(".insight").hidden = false;
  find("h2").textContent = insight.title;
  for (const list of element.querySelectorAll("[data-list]")) {
    const chips = insight[list.dataset.list].map((item) => {
      const chip = document.createElement("span");
      chip.textContent = Array.isArray(item) ? `${item[0]} ${item[1].toFixed(2)}` : item;
      return chip;
    });
    list.replaceChildren(...chips);
  }
}

watch("value", receive);
receive();
