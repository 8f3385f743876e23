"use strict";
// Draws the report that `picket report --json` would print. The workload's text only ever becomes text nodes.

const report = JSON.parse(document.getElementById("data").textContent);
const byId = id => document.getElementById(id);

// From the most notable: the key in the report, its words and its colour.
const VERBS = [
	["refused", "refused", "stop"], ["would_refuse", "would refuse", "warn"], ["alerted", "alerts", "warn"],
	["deleted", "deleted", "change"], ["moved", "moved", "change"], ["wrote", "wrote", "change"],
	["unreached", "unreached", "read"], ["contacted", "contacted", "net"], ["ran", "ran", "run"], ["read", "read", "read"],
];
const FLAGGED = ["refused", "would_refuse", "alerted"];
const CHANGING = ["wrote", "moved", "deleted"];
const OUTCOMES = new Map([
	["denied", ["refused", "stop", "refused"]], ["killed", ["killed", "stop", "refused"]],
	["would_deny", ["would refuse", "warn", "would_refuse"]],
]);
const LEVEL_TONES = { normal: "good", restricted: "warn", isolated: "stop", frozen: "stop", killed: "stop" };
const FIRST = 20, BATCH = 100; // rows of one list that are drawn at first, and for each click
const FEW = 12; // a longer list starts shut, unless it leads to an alert
const OPEN_ROWS = 45; // about how many a tree shows at first, and five times that under a filter

const filter = { text: "", verb: null };

// Controls, line separators and direction overrides are spelt out, so that no name can pose as another.
function visible(text) {
	return text.replace(/[\u0000-\u001f\u007f-\u009f\u061c\u200b-\u200f\u2028-\u202e\u2066-\u2069\ufeff]/g,
		c => ({ "\n": "\\n", "\t": "\\t", "\r": "\\r" })[c] ?? "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
}

function make(tag, classes, ...children) {
	const element = document.createElement(tag);
	if (classes)
		element.className = classes;
	element.append(...children.filter(Boolean).map(child => typeof child === "string" ? visible(child) : child));
	return element;
}

const searchable = (...texts) => visible(texts.filter(Boolean).join(" ")).toLowerCase();

function marked(raw) {
	const text = visible(raw), lower = text.toLowerCase();
	const at = filter.text && lower.length === text.length ? lower.indexOf(filter.text) : -1;
	const end = at + filter.text.length;
	return at < 0 ? [text] : [text.slice(0, at), make("mark", "", text.slice(at, end)), text.slice(end)];
}

const grouped = number => number.toLocaleString("en");
const counted = (number, one, many = one + "s") => `${grouped(number)} ${number === 1 ? one : many}`;
const sum = (counts, verbs) => verbs.reduce((total, verb) => total + (counts[verb] ?? 0), 0);
const badge = (text, tone) => make("span", "badge " + tone, text);
const empty = text => make("p", "empty", text);
const isFiltered = () => Boolean(filter.text || filter.verb);

function duration(ms) {
	const seconds = Math.floor(ms / 1000), minutes = Math.floor(seconds / 60);
	if (ms < 1000)
		return `${ms} ms`;
	if (ms < 60000)
		return `${Number((ms / 1000).toFixed(2))} s`;
	if (minutes < 60)
		return `${minutes} min` + (seconds % 60 ? ` ${seconds % 60} s` : "");
	return `${grouped(Math.floor(minutes / 60))} h` + (minutes % 60 ? ` ${minutes % 60} min` : "");
}

const when = item => "+" + duration(item.first_ms) + (item.last_ms > item.first_ms ? " to +" + duration(item.last_ms) : "");

function fill(id, note, ...children) {
	byId(id).querySelector(".note").textContent = note;
	byId(id).querySelector(".body").replaceChildren(...children.filter(Boolean));
}

// Appends a batch, and a button for the next.
function drawList(holder, items, draw, size = FIRST) {
	holder.append(...items.slice(0, size).map(draw));
	if (items.length <= size)
		return holder;
	const more = make("button", "more", `Show ${grouped(Math.min(items.length - size, BATCH))} more of ${grouped(items.length - size)}`);
	more.addEventListener("click", () => {
		const rest = drawList(make("div"), items.slice(size), draw, BATCH);
		more.replaceWith(...rest.children);
	});
	holder.append(more);
	return holder;
}

// A row that shows and hides what `draw` makes, which is drawn when it is first needed.
function foldable(classes, row, draw, isOpen) {
	const holder = make("div", classes, row);
	let below;
	const set = open => {
		if (open && !below)
			holder.append(below = draw());
		if (below)
			below.hidden = !open;
		row.setAttribute("aria-expanded", open);
	};
	row.addEventListener("click", () => set(row.getAttribute("aria-expanded") !== "true"));
	set(isOpen);
	return holder;
}

// The report lists each row before its children.
function treeOf(rows, textOf) {
	const path = [{ children: [] }];
	for (const row of rows) {
		const node = { ...row, total: row.total ?? row.own, children: [], parent: path[row.depth], search: textOf(row) };
		node.parent.children.push(node);
		path[row.depth + 1] = node;
	}
	return path[0];
}

const rank = node => sum(node.total, FLAGGED) ? 2 : sum(node.total, CHANGING) ? 1 : 0;

// Sets `shown` to the children that match the filter or lead to a match, and counts the matches.
function sift(node, kind, inherits) {
	const matches = node.own !== undefined && (inherits || node.search.includes(filter.text));
	let found = 0;
	node.shown = node.children.filter(child => {
		const below = sift(child, kind, matches && kind.lendsMatch);
		found += below;
		return below;
	});
	if (node.shown.length > FIRST)
		node.shown.sort((a, b) => (rank(b) === 2) - (rank(a) === 2));
	// What was folded here has no row of its own to match.
	const unlisted = filter.verb && node.folded && node.total[filter.verb] > node.children.reduce((n, child) => n + (child.total[filter.verb] ?? 0), 0);
	return found + Number(matches && Boolean(!filter.verb || node.own[filter.verb] || unlisted));
}

// A folder that only leads to another shares its row.
function endOfRow(node, kind) {
	while (kind.joins && node.shown.length === 1 && !node.folded && !Object.keys(node.own).length)
		node = node.shown[0];
	return node;
}

// Opens the way to refusals first, then to changes, for as long as the tree stays short.
function chooseOpen(root, kind) {
	const open = new Set();
	const waiting = root.shown.slice(0, FIRST).map(node => endOfRow(node, kind));
	let room = OPEN_ROWS * (isFiltered() ? 5 : 1) - waiting.length;
	while (waiting.length && room > 0) {
		const best = waiting.reduce((at, node, i) => rank(node) > rank(waiting[at]) ? i : at, 0);
		const [node] = waiting.splice(best, 1);
		const rows = Math.min(node.shown.length, FIRST);
		const isWanted = isFiltered() || rank(node) === 2 || (kind.joins ? rank(node) && rows <= FEW : !node.depth || rows <= FEW);
		if (!rows || !isWanted || (rows > room && node.parent !== root))
			continue;
		open.add(node);
		room -= rows;
		waiting.push(...node.shown.slice(0, FIRST).map(child => endOfRow(child, kind)));
	}
	return open;
}

function badges(counts) {
	// A refusal has its alert, which would only be said twice.
	const isEcho = verb => verb === "alerted" && counts.alerted <= sum(counts, ["refused", "would_refuse"]);
	return make("span", "counts", ...VERBS.filter(([verb]) => counts[verb] && !isEcho(verb)).map(([verb, words, tone]) =>
		badge(verb === "alerted" ? counted(counts[verb], "alert") : `${words} ${grouped(counts[verb])}`, tone)));
}

function drawNode(first, kind, open) {
	const node = endOfRow(first, kind);
	const row = make("button", "row", make("span", "label", ...kind.label(node, first)), badges(kind.counts(node)));
	const facts = make("span", "facts", [...kind.facts(node), when(node)].filter(Boolean).join(" \u00b7 "));
	const toggleFacts = () => row.classList.toggle("whole") ? row.append(facts) : facts.remove();
	row.title = visible(kind.title(node));
	// A long command is cut to one line, until it is clicked.
	if (!kind.joins && node.shown.length)
		row.addEventListener("click", () => row.classList.toggle("whole", row.getAttribute("aria-expanded") !== "true"));
	if (!node.shown.length && !node.folded) {
		row.addEventListener("click", toggleFacts);
		return row;
	}
	return foldable("", row, () => {
		const below = drawList(make("div", "below"), node.shown, child => drawNode(child, kind, open));
		if (node.folded)
			below.append(empty(`${counted(node.folded, "name")} folded here, and counted above`));
		return below;
	}, open.has(node));
}

const leafOf = path => path.slice(path.lastIndexOf("/") + 1);

const TREES = [{
	id: "files",
	joins: true,
	root: treeOf(report.files, row => searchable(row.path)),
	label(node, first) {
		const name = first.parent.path === undefined ? node.path : node.path.slice(first.parent.path.length + 1);
		return marked(name + (node.children.length || node.folded ? "/" : ""));
	},
	title: node => node.path,
	counts: node => node.total,
	facts: node => [node.path, node.by && "by " + node.by],
	nothing: "No file was touched.",
}, {
	id: "processes",
	root: treeOf(report.processes, row => searchable(row.program, row.arguments, String(row.pid))),
	label: node => [make("b", "", ...marked(leafOf(node.program))), node.own.ran > 1 && ` \u00d7${grouped(node.own.ran)}`,
		" ", make("span", "dim", ...marked(node.arguments))],
	title: node => `${node.program} ${node.arguments} (pid ${node.pid})`,
	counts: node => ({ ...node.total, ran: 0 }),
	facts: node => [node.program, (node.own.ran > 1 ? "first pid " : "pid ") + node.pid],
	nothing: "No process did anything.",
}, {
	id: "destinations",
	startsShut: true,
	lendsMatch: true, // a name that matches shows its addresses
	root: treeOf(report.destinations, row => searchable(row.name)),
	label: node => marked(node.name),
	title: node => node.name,
	counts: node => node.total,
	facts: node => [node.by && "by " + node.by],
	nothing: "Nothing was contacted.",
}];

function drawTree(kind) {
	const folded = report.folded[kind.id];
	const found = sift(kind.root, kind, false);
	const open = kind.startsShut && !filter.text ? new Set() : chooseOpen(kind.root, kind);
	const notes = [isFiltered() && counted(found, "match", "matches"),
		folded && `${counted(folded, "name")} folded, which the counts include and the filter cannot find`];
	fill(kind.id, notes.filter(Boolean).join(" \u00b7 "),
		found ? drawList(make("div"), kind.root.shown, node => drawNode(node, kind, open)) : empty(isFiltered() ? "Nothing matches." : kind.nothing));
}

const outcomeOf = alert => OUTCOMES.get(alert.outcome) ?? ["allowed", "warn", "alerted"];
const alertTexts = new Map(report.alerts.map(alert =>
	[alert, searchable(alert.rule, alert.message, alert.target, alert.outcome, alert.id, ...alert.chain.map(link => link.command))]));
const shownAlerts = () => report.alerts.filter(alert => alertTexts.get(alert).includes(filter.text) &&
	[null, "alerted", outcomeOf(alert)[2]].includes(filter.verb));

function drawAlert(alert, isOpen) {
	const [words, tone] = outcomeOf(alert);
	const row = make("button", "row", badge(words, tone), make("span", "rule", ...marked(alert.rule)),
		make("span", "label dim", ...marked(alert.target ?? "")), alert.count > 1 && badge("\u00d7" + grouped(alert.count), "read"),
		make("time", "", "+" + duration(alert.first_ms)));
	const split = alert.message.indexOf(" | ");
	const [sentence, fields] = split < 0 ? [alert.message, ""] : [alert.message.slice(0, split), alert.message.slice(split + 3)];
	return foldable("alert " + tone, row, () => make("div", "detail",
		make("p", "message", ...marked(sentence), make("span", "dim", ...marked(fields))),
		alert.chain.length && make("ol", "chain", ...alert.chain.map(link =>
			make("li", "", make("code", "", ...marked(link.command)), " ", make("small", "dim", "pid " + link.pid)))),
		make("p", "facts", [alert.priority, alert.time, alert.count > 1 && when(alert), alert.id].filter(Boolean).join(" \u00b7 "))), isOpen);
}

function drawAlerts(chosen) {
	const alerts = shownAlerts();
	const listed = new Map();
	for (const alert of report.alerts)
		listed.set(alert.rule, (listed.get(alert.rule) ?? 0) + alert.count);
	const folds = report.rules.filter(rule => rule.count > (listed.get(rule.rule) ?? 0))
		.map(rule => `${rule.rule} (${grouped(rule.count - (listed.get(rule.rule) ?? 0))})`);
	const notes = [isFiltered() && counted(alerts.length, "match", "matches"), report.folded.alerts && `${grouped(report.folded.alerts)} folded`];
	fill("alerts", notes.filter(Boolean).join(" \u00b7 "), alerts.length
		? drawList(make("div"), alerts, alert => drawAlert(alert, alert === chosen), Math.max(FIRST, alerts.indexOf(chosen) + 1))
		: empty(isFiltered() ? "Nothing matches." : "There was no alert."), folds.length && empty("Folded: " + folds.join(", ")));
}

function drawLevels() {
	byId("levels").hidden = !report.levels.length;
	fill("levels", report.folded.levels ? `${grouped(report.folded.levels)} before the last are folded` : "",
		...report.levels.map(change => make("div", "row", badge(change.from, LEVEL_TONES[change.from]), "\u2192",
			badge(change.to, LEVEL_TONES[change.to]), make("span", "message", change.cause), make("time", "", when(change)))));
}

const timeSpan = report.timeline.slots.length * report.timeline.slot_ms;
const share = ms => `${100 * ms / timeSpan}%`;
const lane = (name, classes, marks) => make("div", "lane " + classes, make("span", "", name), make("div", "track", ...marks));

function placed(element, ms, title) {
	element.style.left = share(ms);
	if (title)
		element.title = visible(title);
	return element;
}

// Heights go by the square root, so that one act shows beside a thousand.
function barLane([name, tone, verbs]) {
	const { slots, slot_ms: width } = report.timeline;
	const most = Math.max(...slots.map(slot => sum(slot, verbs)));
	return most && lane(name, tone, slots.map((slot, i) => {
		const count = sum(slot, verbs);
		if (!count)
			return null;
		const bar = placed(make("i", "bar"), i * width, `${name}: ${grouped(count)} at +${duration(i * width)}`);
		bar.style.width = `calc(${share(width)} - 1px)`;
		bar.style.height = `${3 + 16 * Math.sqrt(count / most)}px`;
		return bar;
	}));
}

function alertLane() {
	const firsts = new Map();
	for (const alert of shownAlerts()) {
		const spot = `${Math.floor(100 * alert.first_ms / timeSpan)} ${alert.outcome}`;
		firsts.set(spot, firsts.get(spot) ?? alert);
	}
	return report.alerts.length && lane("Alerts", "", [...firsts.values()].map(alert => {
		const pin = placed(make("button", "pin " + outcomeOf(alert)[1]), alert.first_ms, `${alert.rule} at +${duration(alert.first_ms)}`);
		pin.addEventListener("click", () => {
			drawAlerts(alert);
			byId("alerts").querySelector("[aria-expanded=true]").focus();
		});
		return pin;
	}));
}

function levelLane() {
	const steps = [{ first_ms: 0, to: report.levels[0]?.from }, ...report.levels];
	return report.levels.length && lane("Level", "", steps.map((step, i) => {
		const span = placed(make("span", "span " + LEVEL_TONES[step.to], step.to), step.first_ms, `${step.to} from +${duration(step.first_ms)}`);
		span.style.width = share((steps[i + 1]?.first_ms ?? timeSpan) - step.first_ms);
		return span;
	}));
}

function axis() {
	const steps = [1, 2, 5, 10, 20, 50, 100, 200, 500, ...[1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600].map(s => s * 1000)];
	const ticks = Math.max(2, Math.min(8, innerWidth / 130));
	const step = steps.find(ms => timeSpan / ms <= ticks) ?? Math.ceil(timeSpan / ticks / 86400000) * 86400000;
	const times = Array.from({ length: Math.ceil(0.98 * timeSpan / step) }, (_, i) => i * step);
	return lane("", "axis", times.map(ms => placed(make("time", "", ms ? duration(ms) : "0"), ms)));
}

function drawTimeline() {
	const lanes = [["Read", "read", ["read"]], ["Changed", "change", CHANGING], ["Ran", "run", ["ran"]],
		["Network", "net", ["contacted", "unreached"]], ["Lost", "stop", ["lost"]],
		...report.folded.alerts || report.alerts.some(alert => alert.count > 1) ? [["Alert rate", "warn", ["alerted"]]] : []];
	fill("timeline", `each bar is ${duration(report.timeline.slot_ms)}`, ...lanes.map(barLane), alertLane(), levelLane(), axis());
}

function drawFiltered() {
	for (const card of byId("cards").children)
		card.setAttribute("aria-pressed", card.dataset.verb === filter.verb);
	drawTimeline();
	drawAlerts();
	TREES.forEach(drawTree);
}

function drawCards() {
	const always = ["refused", "alerted", "wrote", "deleted", "ran", "contacted", "read"];
	const places = report.destinations.filter(row => !row.depth);
	const spread = verb => {
		const files = report.distinct_files?.[verb];
		if (!report.totals[verb])
			return "none";
		if (verb === "alerted")
			return "of " + counted(report.rules.length, "rule");
		if (verb === "contacted" || verb === "unreached")
			return report.folded.destinations ? "times" : counted(places.filter(row => (row.total ?? row.own)[verb]).length, "destination");
		return files && !FLAGGED.includes(verb) ? counted(files, verb === "ran" ? "program" : "file") : report.totals[verb] === 1 ? "time" : "times";
	};
	for (const [verb, words, tone] of VERBS.filter(([verb]) => always.includes(verb) || report.totals[verb])) {
		const card = make("button", `card ${tone} ${report.totals[verb] ? "" : "none"}`,
			make("b", "", grouped(report.totals[verb])), " " + words, make("small", "", spread(verb)));
		card.dataset.verb = verb;
		card.title = "Show only these";
		card.addEventListener("click", () => {
			filter.verb = filter.verb === verb ? null : verb;
			drawFiltered();
		});
		byId("cards").append(card);
	}
}

function drawHead() {
	const { name, id, hostname, backend, level, labels } = report.sandbox;
	document.title = visible(`${name} \u00b7 picket report`);
	byId("name").textContent = visible(name);
	byId("level").textContent = level;
	byId("level").classList.add(LEVEL_TONES[level]);
	byId("about").textContent = visible([`${report.start.slice(0, 19).replace("T", " ")} UTC`, duration(report.duration_ms),
		counted(report.events, "event") + (report.complete ? ", none lost" : ""), hostname, `${backend} backend`, id,
		...Object.entries(labels).map(label => label.join("="))].join(" \u00b7 "));
	if (!report.complete)
		byId("notices").append(make("p", "notice stop", make("b", "", "This report is incomplete. "), report.gaps.join(" ")));
	byId("notices").append(...report.remarks.map(remark => make("p", "notice warn", remark)));
}

function setDark(isDark) {
	byId("theme").textContent = document.documentElement.classList.toggle("dark", isDark) ? "Light" : "Dark";
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setDark(prefersDark.matches));
byId("theme").addEventListener("click", () => setDark());
byId("filter").addEventListener("input", () => {
	filter.text = byId("filter").value.trim().toLowerCase();
	drawFiltered();
});
setDark(prefersDark.matches);
drawHead();
drawCards();
drawLevels();
drawFiltered();
