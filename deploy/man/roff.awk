# Turns the manual's Markdown into the body of a man page. It knows headings, lists, tables, code and links.
# A table becomes a list, since its cells are too long for a terminal. The page's title becomes a section.

function quoted(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	gsub(/"/, "\\(dq", text)
	gsub(/~/, "\\(ti", text)
	return text
}

function prose(text,    parts, count, i, out) {
	while (match(text, /\[[^][]*\]\([^)]*\)/)) {
		out = substr(text, RSTART + 1, RLENGTH - 1)
		sub(/\]\(.*/, "", out)
		text = substr(text, 1, RSTART - 1) out substr(text, RSTART + RLENGTH)
	}
	out = ""
	count = split(quoted(text), parts, "`")
	for (i = 1; i <= count; i++) {
		if (i % 2)
			gsub(/\*\*/, "", parts[i])
		out = out (i % 2 ? parts[i] : "\\fB" parts[i] "\\fR")
	}
	return "\\&" out
}

function cells_of(line, cells,    count, i) {
	gsub(/\\\|/, "\001", line)
	count = split(line, cells, "|")
	for (i = 2; i < count; i++) {
		gsub(/^ +| +$/, "", cells[i])
		gsub(/\001/, "|", cells[i])
	}
	return count - 1
}

/^ *```/ {
	in_code = !in_code
	print in_code ? ".PP\n.RS 4\n.EX" : ".EE\n.RE"
	next
}
in_code { print "\\&" quoted($0); next }
/^$/ { in_block = in_table = 0; next }
/^# / { gsub(/`/, ""); print ".SH " quoted(toupper(substr($0, 3))); next }
/^#+ / { sub(/^#+ /, ""); print ".SS " prose($0); next }
/^\|[-|: ]*$/ { next }
/^\|/ && !in_table { in_table = cells_of($0, heads); next }
/^\|/ {
	last = cells_of($0, cells)
	print ".TP\n" prose(cells[2])
	said = 0
	if (heads[last] == "Meaning" || last == 3) {
		if (cells[last] != "" && ++said)
			print prose(cells[last])
		last--
	}
	for (i = 3; i <= last; i++)
		if (cells[i] != "")
			print (said++ ? ".br\n" : "") prose(heads[i] ": " cells[i])
	if (!said)
		print "\\&"
	next
}
/^ *- / { sub(/^ *- /, ""); print ".IP \\(bu 2"; in_block = 1 }
{
	if (!in_block++)
		print ".PP"
	sub(/^ +/, "")
	print prose($0)
}
