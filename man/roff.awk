# Turns comments and code into man(7) requests, and writes them to the file `page`.

function put(line) {
    print line > page
}

function trimmed(text) {
    gsub(/^[ \n]+|[ \n]+$/, "", text)
    return text
}

# Awks disagree about a backslash in gsub's replacement.
function replaced(text, old, new,    result, at) {
    for (result = ""; (at = index(text, old)); text = substr(text, at + length(old)))
        result = result substr(text, 1, at - 1) new
    return result text
}

function as_code(text) {
    return replaced(replaced(replaced(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq")
}

function put_line(text) {
    put((text ~ /^[.']/ ? "\\&" : "") text)
}

function put_code(text,    lines, count, i) {
    sub(/\n+$/, "", text)
    count = split(text, lines, "\n")
    put(".EX")
    for (i = 1; i <= count; i++)
        put_line(as_code(lines[i]))
    put(".EE")
}

# Notes the calls that it names in `mentioned`.
function with_bold_names(text,    result, name) {
    for (result = ""; match(text, /(ferry|FERRY)_[A-Za-z0-9_]*/);) {
        name = substr(text, RSTART, RLENGTH)
        mentioned[name] = 1
        result = result substr(text, 1, RSTART - 1) "\\fB" name "\\fP"
        text = substr(text, RSTART + RLENGTH)
    }
    return result text
}

function as_prose(text,    parts, count, i, result) {
    count = split(text, parts, /[`]/)
    for (i = 1; i <= count; i++) {
        if (i % 2)
            result = result with_bold_names(replaced(parts[i], "\\", "\\e"))
        else
            result = result "\\fI" as_code(parts[i]) "\\fP"
    }
    return result
}

function put_filled(text,    words, count, i, line) {
    count = split(text, words, /[ \n]+/)
    for (i = 1; i <= count; i++) {
        if (line != "" && length(line " " words[i]) > 76) {
            put_line(line)
            line = ""
        }
        line = line (line == "" ? "" : " ") words[i]
    }
    if (line != "")
        put_line(line)
}

function put_paragraph(text,    items, count, i) {
    count = split("\n" text, items, /\n ?- /)
    put_filled(as_prose(trimmed(items[1])))
    for (i = 2; i <= count; i++) {
        put(".IP \\(bu 3")
        put_filled(as_prose(items[i]))
    }
}

# Paragraphs, lists whose items start with "- ", and code that is indented by four.
function put_comment(text,    paragraphs, count, i) {
    count = split(text, paragraphs, /\n\n+/)
    for (i = 1; i <= count; i++) {
        if (i > 1 && paragraphs[i] !~ /^ ?- /)
            put(".PP")
        if (paragraphs[i] ~ /^    /)
            put_code(paragraphs[i])
        else
            put_paragraph(paragraphs[i])
    }
}

# Parameters wrap within 72 columns, which leaves room for the page's margin.
function wrapped_prototype(prototype,    parts, count, i, text, line) {
    count = split(prototype ";", parts, ", ")
    line = parts[1]
    for (i = 2; i <= count; i++) {
        if (length(line ", " parts[i]) > 70) {
            text = text line ",\n"
            line = "        " parts[i]
        } else
            line = line ", " parts[i]
    }
    return text line
}
