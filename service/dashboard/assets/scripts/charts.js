// Plotly, loaded when a page first draws. Plotly reads markup in its labels and hovers, so it is given only
// numbers and our own words: users' names are laid over the charts as ordinary text.

let loading = null;

function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    const onerror = () => {
      loading = null;
      reject(new Error("The chart library could not be loaded."));
    };
    const onload = () => resolve(window.Plotly);
    document.head.append(
      Object.assign(document.createElement("script"), { src: "assets/plotly.min.js", onload, onerror }),
    );
  });
  return loading;
}

export const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export function axis(settings) {
  return { gridcolor: themeColour("grid"), zeroline: false, fixedrange: true, ...settings };
}

/** Draw or redraw, at the element's size. */
export async function draw(element, traces, layout, config = {}) {
  const plotly = await loadPlotly();
  if (!element.isConnected) return;
  const look = {
    width: element.clientWidth,
    height: element.clientHeight,
    showlegend: false,
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: getComputedStyle(element).fontFamily, size: 11, color: themeColour("muted") },
  };
  await plotly.react(
    element,
    traces,
    { ...look, ...layout },
    { displayModeBar: false, showSendToCloud: false, ...config },
  );
}

export function releaseCharts(parent) {
  for (const element of parent.querySelectorAll(".js-plotly-plot")) window.Plotly.purge(element);
}
