### The library's strings

-brand-name = Bookworm
-card = library card
    .gender = neuter

## The first screen

# $name (String): the reader's name
greeting = Welcome to { -brand-name }, { $name }!
open =
    .label = Open the door
    .accesskey = O
    .style = min-width: 20em
terms =
    Please read the <a data-l10n-name="terms">terms of use</a>.

    They are short.
loans = You have borrowed { $count ->
        [one] one book
       *[other] { $count } books
    } since { DATETIME($date, month: "long") }.
braces = Put the name between { "{" } and { "}" }.
