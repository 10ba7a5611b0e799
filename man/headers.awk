# Reads the public headers. A group is a comment and the declarations that follow it without a
# blank line. The result:
#   header[h], preface[h]                    a header's name and its opening comment
#   home[g], comment[g]                      a group's header and comment
#   calls[g], prototypes[g], bodies[g]       its functions; the first two have one on each line
#   exported[g]                              whether the library exports one of them
#   definitions[g]                           its types and macros, as written
#   group_of_call[name], group_of_type[name] the latter has macros too

function read_line() {
    if ((getline) <= 0)
        fail(FILENAME " ends inside a comment or a declaration")
    return $0
}

function fail(message) {
    print message | "cat >&2"
    failed = 1
    exit 1
}

function read_through(ending,    text) {
    for (text = $0; $0 !~ ending;)
        text = text "\n" read_line()
    return text
}

function read_comment(    text) {
    text = "\n" read_through("[*]/")
    sub(/[ \n]*\*\/.*/, "", text)
    gsub(/\n(\/| )\* ?/, "\n", text)
    sub(/^\n+/, "", text)
    return text
}

function open_group(text) {
    group = ++group_count
    home[group] = header_count
    comment[group] = text
    calls[group] = prototypes[group] = bodies[group] = definitions[group] = ""
}

function add_call(prototype,    name) {
    if (!group)
        open_group("")
    gsub(/[ \n]+/, " ", prototype)
    sub(/ ?[;{].*/, "", prototype)
    sub(/\( /, "(", prototype)
    if (sub(/^FERRY_API /, "", prototype))
        exported[group] = 1
    match(prototype, /[a-z0-9_]+\(/)
    name = substr(prototype, RSTART, RLENGTH - 1)
    calls[group] = calls[group] name "\n"
    prototypes[group] = prototypes[group] prototype "\n"
    group_of_call[name] = group
}

function add_definition(text, name) {
    if (!group)
        open_group("")
    definitions[group] = definitions[group] text "\n"
    if (name != "")
        group_of_type[name] = group
}

function found(text, pattern) {
    return match(text, pattern) ? substr(text, RSTART, RLENGTH) : ""
}

FNR == 1 {
    header[++header_count] = found(FILENAME, "[^/]*$")
    preface[header_count] = /^\/\*/ ? read_comment() : ""
    group = 0
    next
}

/^$/ { group = internal = 0 }
/^\/\* NOLINT/ { next }
/^\/\*/ { open_group(read_comment()); next }
/^FERRY_API/ { add_call(read_through(";")); next }

/^static inline/ {
    text = read_through("^}")
    add_call(text)
    bodies[group] = bodies[group] text "\n"
    next
}

/^(typedef |struct |union |enum ).*[{]/ {
    name = found($0, "ferry_[a-z0-9_]+")
    add_definition(read_through("^}"), name)
    next
}

/^typedef .*\(\*/ {
    name = substr(found($0, "[(][*][a-z0-9_]+"), 3)
    add_definition(read_through(";"), name)
    next
}

/^(typedef|struct) / { add_definition(read_through(";")); next }

# A public macro is a number or has a comment. A name that ends in _ starts the inner workings.
/^#define / {
    name = found($0, "FERRY_[A-Za-z0-9_]+")
    internal = internal || name ~ /_$/
    text = read_through("[^\\\\]$")
    if (internal || name in group_of_type)
        next
    if (text ~ /^#define [A-Z0-9_]+ +[0-9(]/)
        add_definition(text, name)
    else if (comment[group] != "" && text ~ /^#define [A-Z0-9_]+\(/)
        add_definition(found(text, "^[^)]*[)]"), name)
}
