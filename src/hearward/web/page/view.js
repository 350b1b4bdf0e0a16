const $ = (id) => document.getElementById(id);
const TURN = 2 * Math.PI;
const METER_RANGE_DB = 70;
const METER_FALL_DB = 1.5;
const MOST_LISTED = 6;
const STALE_MS = 3000;

let setup, frames, scores, levels, tracks, events;
let heardMs = performance.now();
let drawIsDue = false;

const shade = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const colour = (id) => setup.colours[id ? 1 + ((id - 1) % (setup.colours.length - 1)) : 0];
const radians = (degrees) => (degrees * TURN) / 360;
const polar = (degrees, radius) => [radius * Math.cos(radians(degrees)), -radius * Math.sin(radians(degrees))];
const now = () => frames.at(-1) ?? { time_s: 0, talkers: [] };

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function setStatus(text) {
  if ($("status").textContent !== text) $("status").textContent = text;
  document.body.classList.toggle("live", text === "live");
}

function connect() {
  events?.close();
  heardMs = performance.now();
  events = new EventSource("events");
  events.addEventListener("setup", ({ data }) => begin(JSON.parse(data)));
  events.onmessage = ({ data }) => update(JSON.parse(data));
  events.onerror = () => setStatus("reconnecting");
}

function begin(newSetup) {
  setup = newSetup;
  [frames, tracks] = [[], new Map()];
  scores = setup.grid_deg.map(() => 0);
  levels = Array(setup.channels).fill(-Infinity);
  $("source").textContent = `${setup.array} · ${setup.source} · ${setup.rate / 1000} kHz`;
  $("levels").classList.toggle("many", setup.channels > 8);
  $("levels").replaceChildren(
    ...levels.map((_, channel) => {
      const row = element("div", element("span", channel), element("div"), element("span"));
      row.className = setup.microphone_channels.includes(channel) ? "level" : "level unused";
      return row;
    }),
  );
  setStatus("waiting for audio");
  requestDraw();
}

function update(news) {
  heardMs = performance.now();
  frames.push(...news.frames);
  frames = frames.filter((frame) => frame.time_s > now().time_s - setup.history_s);
  for (const { time_s, talkers } of news.frames) {
    for (const talker of talkers) if (talker.track_id) tracks.set(talker.track_id, { ...talker, time_s });
  }
  tracks = new Map([...tracks].sort(([, a], [, b]) => b.time_s - a.time_s).slice(0, MOST_LISTED));
  scores = news.scores;
  levels = news.levels_db.map((level, channel) => Math.max(level, levels[channel] - METER_FALL_DB));
  setStatus("live");
  requestDraw();
}

function requestDraw() {
  if (drawIsDue || !setup) return;
  drawIsDue = true;
  requestAnimationFrame(() => {
    drawIsDue = false;
    const quiet = [...tracks.values()].filter((track) => track.time_s < now().time_s);
    drawCompass(quiet);
    drawTimeline();
    listTalkers(quiet);
    showLevels();
  });
}

function blankCanvas(id) {
  const canvas = $(id);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  [pen.textAlign, pen.textBaseline] = ["center", "middle"];
  return [pen, width, height];
}

function label(pen, text, [x, y], fill, font = "12px") {
  [pen.fillStyle, pen.font] = [fill, `${font} Inter, system-ui, sans-serif`];
  pen.fillText(text, x, y);
}

function line(pen, points, stroke, width = 1) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  [pen.strokeStyle, pen.lineWidth] = [stroke, width];
  pen.stroke();
}

function disc(pen, [x, y], radius, fill, alpha = 1) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, TURN);
  [pen.fillStyle, pen.globalAlpha] = [fill, alpha];
  pen.fill();
  pen.globalAlpha = 1;
}

function drawCompass(quiet) {
  const [pen, size] = blankCanvas("compass");
  const [outer, inner] = [size / 2 - 42, size * 0.16];
  const [ink, soft, rule] = ["ink", "soft", "line"].map(shade);
  const circle = (radius) => Array.from({ length: 121 }, (_, step) => polar(3 * step, radius));
  pen.translate(size / 2, size / 2);

  for (const [from, to] of setup.ignore_deg) {
    const width = (((to - from) % 360) + 360) % 360;
    pen.beginPath();
    pen.moveTo(0, 0);
    pen.arc(0, 0, outer, -radians(from), -radians(from + width), true);
    pen.fillStyle = rule;
    pen.fill();
    label(pen, "ignored", polar(from + width / 2, 0.82 * outer), soft);
  }
  for (const radius of [(inner + outer) / 2, outer]) line(pen, circle(radius), rule);
  for (let azimuth = 0; azimuth < 360; azimuth += 30) {
    line(pen, [polar(azimuth, inner), polar(azimuth, outer)], rule);
    label(pen, `${azimuth}°`, polar(azimuth, outer + 28), soft);
  }

  // A grid that covers only half of the circle goes back to the hub across its gap.
  const grid = setup.grid_deg;
  const step = Math.min(grid[1] - grid[0], grid[2] - grid[1]);
  const outline = grid.flatMap((azimuth, index) => {
    const point = polar(azimuth, inner + (outer - inner) * scores[index]);
    const next = grid[index + 1] ?? grid[0] + 360;
    return next - azimuth > 2 * step ? [point, polar(azimuth, inner), polar(next, inner)] : [point];
  });
  pen.lineJoin = "round";
  line(pen, [...outline, outline[0]], soft, 1.5);
  pen.fillStyle = `${soft}40`;
  pen.fill();

  disc(pen, [0, 0], inner - 1, shade("page"));
  const reach = Math.max(...setup.positions_m.map(([x, y]) => Math.hypot(x, y)));
  const dot = inner / (setup.positions_m.length > 8 ? 9 : 7);
  setup.positions_m.forEach(([x, y], index) => {
    const azimuth = (360 * Math.atan2(y, x)) / TURN + setup.rotate_deg;
    const place = polar(azimuth, (0.72 * inner * Math.hypot(x, y)) / reach);
    disc(pen, place, dot, ink);
    label(pen, setup.microphone_channels[index], place, shade("card"), `600 ${1.2 * dot}px`);
  });

  for (const talker of [...quiet, ...now().talkers]) {
    const [place, tint] = [polar(talker.azimuth_deg, outer), colour(talker.track_id)];
    if (quiet.includes(talker)) {
      disc(pen, place, 11, shade("card"));
      disc(pen, place, 11, tint, 0.4);
    } else {
      line(pen, [polar(talker.azimuth_deg, inner), place], tint, 2.5);
      disc(pen, place, 14 + 9 * talker.confidence, tint, 0.22);
      disc(pen, place, 14, tint);
    }
    label(pen, talker.track_id ?? "", place, "#fff", "600 13px");
  }
}

function drawTimeline() {
  const [pen, width, height] = blankCanvas("timeline");
  const [left, right, top, bottom] = [38, width - 14, 8, height - 24];
  const [soft, rule] = ["soft", "line"].map(shade);
  const x = (ago) => right - ((right - left) * ago) / setup.history_s;
  const y = (azimuth) => bottom - ((bottom - top) * azimuth) / 360;
  for (let azimuth = 0; azimuth <= 360; azimuth += 90) {
    line(pen, [[left, y(azimuth)], [right, y(azimuth)]], rule);
    label(pen, `${azimuth}°`, [16, y(azimuth)], soft);
  }
  for (let ago = 0; ago < setup.history_s; ago += 5) {
    label(pen, ago ? `−${ago} s` : "now", [x(ago), height - 8], soft);
  }
  const { time_s: present } = now();
  for (const { time_s, talkers } of frames) {
    for (const talker of talkers) disc(pen, [x(present - time_s), y(talker.azimuth_deg)], 2.5, colour(talker.track_id));
  }
  const seconds = Math.floor(present);
  const parts = [seconds / 3600, (seconds / 60) % 60, seconds % 60];
  $("clock").textContent = parts.map((part) => String(Math.floor(part)).padStart(2, "0")).join(":");
}

function listTalkers(quiet) {
  const talkers = [...now().talkers, ...quiet].sort((a, b) => a.track_id - b.track_id);
  $("nobody").hidden = talkers.length > 0;
  $("talkers").replaceChildren(
    ...talkers.map((talker) => {
      const ago = Math.round(now().time_s - talker.time_s);
      const cells = [
        element("b", talker.track_id ?? "·"),
        `${Math.round(talker.azimuth_deg) % 360}°`,
        talker.elevation_deg === null ? "–" : `${Math.round(talker.elevation_deg)}°`,
        !quiet.includes(talker) ? "speaking" : ago < 120 ? `${ago} s ago` : `${Math.round(ago / 60)} min ago`,
      ];
      const row = element("tr", ...cells.map((cell) => element("td", cell)));
      row.className = quiet.includes(talker) ? "quiet" : "speaking";
      row.style.setProperty("--colour", colour(talker.track_id));
      return row;
    }),
  );
}

function showLevels() {
  [...$("levels").children].forEach((row, channel) => {
    const level = levels[channel];
    row.style.setProperty("--fill", `${Math.max(0, 100 + (100 * level) / METER_RANGE_DB)}%`);
    row.classList.toggle("clipped", level > -0.5);
    row.lastChild.textContent = level < -110 ? "silent" : Math.round(level);
  });
}

// The browser reconnects by itself, except after an error status or when the link dies without a word.
setInterval(() => {
  if (performance.now() - heardMs < STALE_MS) return;
  setStatus("reconnecting");
  connect();
}, 1000);
addEventListener("resize", requestDraw);
connect();
