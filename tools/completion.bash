# Completion for ferry(1). It asks the command for its flags, cases and devices, and works with or
# without the bash-completion package.
# shellcheck shell=bash

# The lines of the help that list something which matches $1, up to their descriptions.
_ferry_listed() {
    "$program" ${command:+"$command"} --help 2>/dev/null |
        sed -n "/^  $1/{ s/^  //; s/  .*//; p; }"
}

_ferry_flags() {
    printf '%s\n' -h --help
    _ferry_listed - | grep -o -- '-[-a-z]*' | grep -vx -- '-h\|--help'
}

# What the help calls the value of the flag $1, such as FILE. Nothing if it takes none.
_ferry_value_of() {
    _ferry_listed - | while read -r flag value; do
        [[ $flag != "$1" ]] || echo "$value"
    done
}

# Offers the words on stdin that start with $1. Readline replaces only the end of that, after any
# ':' or '='.
_ferry_offer() {
    local word
    while read -r word; do
        [[ $word != "$1"* ]] || COMPREPLY+=("${word:${#1}-${#replaced}}")
    done
}

_ferry_selectors() {
    printf '%s\n' auto gpu
    "$program" devices --json 2>/dev/null | sed -n 's/^ *"selector": "\(.*\)",$/\1/p'
}

# $1 is what the help calls the value, and $2 what is typed of it.
_ferry_complete_value() {
    local earlier=${2%"${2##*,}"} selector
    case $1 in
    SEL*)
        _ferry_offer "$2" < <(_ferry_selectors | while read -r selector; do
            echo "$earlier$selector"
        done)
        ;;
    FILE | DIR | *.*) compopt -o default ;;
    esac
}

# Whether the words after `ferry run` or `ferry accelerate` already name the command to run.
_ferry_run_has_command() {
    while [[ $# -gt 0 && $1 == -* && $1 != -- ]]; do
        [[ -z $(_ferry_value_of "$1") ]] || shift
        shift
    done
    [[ ${1-} != -- ]] || shift
    (($#))
}

_ferry_complete_operand() {
    case $command in
    "") _ferry_offer "$1" < <(_ferry_listed '[a-z]') ;;
    bench) _ferry_offer "$1" < <(_ferry_listed '[a-z]' | cut -d ' ' -f 1) ;;
    copy | load) compopt -o default ;;
    run | accelerate)
        compopt -o filenames
        _ferry_offer "$1" < <(compgen -c -- "$1")
        ;;
    esac
}

_ferry() {
    local program=${1/#\~\//$HOME/} replaced=$2 command="" words value
    # COMP_WORDS is also split at ':' and '='. The dot keeps an empty last word.
    # shellcheck disable=SC2162 # a backslash escapes a space here too
    read -a words <<<"${COMP_LINE:0:COMP_POINT}."
    local typed=${words[-1]%.} previous=${words[-2]}
    local earlier=("${words[@]:1:${#words[@]}-2}")
    [[ ${earlier[*]} == help ]] || command=${earlier[0]-}
    COMPREPLY=()

    if [[ $command == run || $command == accelerate ]] && _ferry_run_has_command "${earlier[@]:1}"; then
        compopt -o default
    elif [[ " ${earlier[*]} " == *" -- "* ]]; then
        _ferry_complete_operand "$typed"
    elif value=$(_ferry_value_of "$previous") && [[ $command && $value ]]; then
        _ferry_complete_value "$value" "$typed"
    elif [[ $typed == -*=* ]]; then
        _ferry_complete_value "$(_ferry_value_of "${typed%%=*}")" "${typed#*=}"
    elif [[ $typed == -* ]]; then
        _ferry_offer "$typed" < <(_ferry_flags)
    else
        _ferry_complete_operand "$typed"
    fi
}

complete -F _ferry ferry
