import subprocess

import pytest

from dragoman.documents.latex import walk
from dragoman.errors import InputError
from tests.documents import kit
from tests.documents.markup.kit import check, hostile, source_of, warnings

PAPER = r"""\documentclass{article}
\usepackage{amsmath,url}
\newcommand{\shop}{the corner shop}
\newcommand{\loud}[1]{\textbf{#1}}
\newcommand{\open}{\begin{equation}}
\newcommand{\shut}{\end{equation}}
\def\pair#1#2{#1 and #2}
\newtheorem{claim}{⟦claim⟧}
\title{⟦the shop⟧\thanks{⟦with help⟧}}
\author{ann lee\thanks{⟦now retired⟧}}
\begin{document}
\maketitle
\begin{abstract}
⟦we sell roses⟧
\end{abstract}

\section[⟦short⟧]{⟦the long way⟧}\label{sec:way}
% a comment about {
⟦see⟧~\ref{sec:way}, $a \text{ or } b$, \(c\) ⟦and⟧ \cite[page 3]{lee}.\footnote{⟦or ask⟧}

⟦a⟧ \emph{⟦red⟧}, {\bf ⟦white⟧} ⟦or⟧ \loud{⟦blue⟧} ⟦rose from⟧ \shop{} ⟦for 5⟧\% ⟦off⟧

⟦type⟧ \verb|a % b {| ⟦or⟧ \texttt{rose} ⟦at⟧ \url{https://example.org/a%20b} ⟦for⟧ \pair{one}{two}
\[ x = \text{the door} \]
⟦so that⟧ $$ y $$ ⟦holds⟧
\open z_1 = door \shut
\begin{align*} a &= b \\ c &= door \end{align*}
\vskip 2em plus 1fil
⟦and so on⟧
\tolerance=100\hbadness=100
\begin{claim}[⟦the first⟧] ⟦it is so⟧ \end{claim}
\begin{description}
  \item[⟦door⟧] ⟦a way in⟧
  \item ⟦a key⟧
\end{description}
\begin{table}[htb]
  \centering
  \begin{tabular}{l|p{3cm}}
    \multicolumn{2}{c}{⟦prices⟧} \\[2pt] \hline
    ⟦rose⟧ & ⟦three⟧ \\
    ⟦tulip⟧ & ⟦two⟧
  \end{tabular}
  \caption{⟦what it costs⟧\label{tab:cost}}
\end{table}
{\small ⟦one part⟧

⟦another part⟧}
\begin{verbatim}
the door } % is open
\end{verbatim}
\iffalse the old text \fi
\end{document}
notes to myself }
"""
SLIDES = r"""\documentclass{beamer}
\AtBeginSection[]{\begin{frame}{⟦outline⟧}\tableofcontents[currentsection]\end{frame}}
\begin{document}
\section<presentation>*{⟦roses⟧}
\frame{\frametitle{⟦a slide⟧} ⟦some words⟧}
\begin{frame}<beamer>[plain]{⟦the shop⟧}
  \begin{columns}
    \column{5cm}
    ⟦on the left⟧
  \end{columns}
  \begin{itemize}[<+->]
    \item<2-| alert@2> ⟦red⟧ \alert<.->{⟦roses⟧}
    \item[⟦new⟧]<handout:0> ⟦tulips⟧\note[item]{⟦smile⟧}
  \end{itemize}
  \only<1>{⟦first⟧}\alt<2>{⟦yes⟧}{⟦no⟧} \uncover<2->{⟦then⟧} \onslide+<3-> ⟦last⟧ \pause[3]
  \begin{block}<2->{⟦prices⟧} ⟦low⟧ \end{block}
  \begin{onlyenv}<2> ⟦here⟧ \end{onlyenv}
  \begin{cor}[⟦main⟧] ⟦if⟧ $x$ ⟦then⟧ $y$ \end{cor}
  \scalebox{0.8}{\begin{tabular}{ll} \cmidrule[1pt](l{2pt}r){1-2} ⟦rose⟧ & ⟦red⟧ \end{tabular}}
  \tikz \draw (0,0) circle (2pt); ⟦is a dot⟧
\end{frame}
\end{document}
"""
SIGNS = [*"\\{}%$&#_^~[]*<>|\"'`„“«»ą≤α…\xa0", "--", "\\par", "\\end{document}", "\\input{a}"]


def paper(preamble, body="The door."):
    return f"\\documentclass{{article}}\n{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"


@pytest.mark.parametrize("example", [PAPER, SLIDES], ids=["paper", "slides"])
def test_only_what_readers_see_is_translated(example):
    check(walk, example)


def test_a_drop_cap_is_the_new_first_letter():
    written = kit.rewritten(walk, r"\IEEEPARstart{T}{his} door", {"This door": "Diese Tür"}.get)
    assert written == r"\IEEEPARstart{D}{iese} Tür"


@pytest.mark.parametrize(
    "example",
    [
        "\\chapter{⟦roses⟧}\n\\input other_file\n⟦they are red⟧\n",
        "\\begin{aside}{blue}\n⟦this is plain prose⟧\n\\end{aside}\n",
        "\\begin{plot}\ndraw the line x_1\n\\end{plot}\n",
        "\\lstnewenvironment{py}{}{}\n\\begin{py}\nprint the door {\n\\end{py}\n",
        "\\begin{frame}[fragile]{⟦a slide⟧}\n\\item<2-> ⟦later⟧\n\\end{frame}\n",
        "⟦go to⟧ \\href{https://example.org/a%20b#c}{⟦the shop⟧} ⟦now⟧\n",
        "\\makeatletter\\let\\a=\\b some code\\makeatother ⟦a door⟧\n",
    ],
)
def test_a_chapter_has_no_preamble(example):
    check(walk, example)


def test_the_engine_gets_characters():
    text = r"""Na\"{\i}ve {\'E}mile's caf\'e in \c{S}i\v s, Stra\ss e, ``so''---5--6\,kg \& more\dots"""
    assert kit.texts(walk, text) == ["Naïve Émile's café in Şiš, Straße, “so”—5–6\u202fkg & more…"]
    assert kit.texts(walk, paper(r"\usepackage[ngerman]{babel}", '"`Gr"u"se"\'')) == ["„Grüße“"]
    assert kit.texts(walk, 'Gr"u"se aus dem Kapitel') == ["Grüße aus dem Kapitel"]


def test_what_an_engine_writes_is_escaped():
    written = kit.rewritten(walk, "\\item a door\n", lambda _: '[a] 5% & "b" \\c_{d} -- ~')
    assert written == "\\item {[}a] 5\\% \\& ``b'' \\textbackslash{}c\\_\\{d\\} -{}- \\textasciitilde{}\n"


def test_a_comment_within_a_sentence_stays_and_hides_nothing():
    written = kit.rewritten(walk, "the red % or blue\n  door is open\n")
    assert written == "THE RED % or blue\n  DOOR IS OPEN\n"


def test_a_macro_keeps_the_space_after_it():
    assert kit.rewritten(walk, "we use \\LaTeX.", lambda _: "[X1X] nutzen wir.") == "\\LaTeX{} nutzen wir."


def test_protect_stays_with_its_macro():
    assert kit.rewritten(walk, "use \\protect\\cite{a} now", kit.backwards) == "now \\protect\\cite{a} use"


def test_pdflatex_sets_whatever_an_engine_writes(tmp_path):
    body = source_of(PAPER).partition("\\maketitle")[2].partition("\\end{document}")[0]
    body = body.replace("\\open z_1 = door \\shut", "")  # A chapter does not know what these are.
    written = kit.rewritten(walk, source_of(PAPER), hostile(0, SIGNS))
    chapters = (kit.rewritten(walk, body, hostile(seed, SIGNS)) for seed in range(1, 9))
    (tmp_path / "a.tex").write_text(
        written.replace("\n\\end{document}", "".join(chapters) + "\n\\end{document}")
    )
    command = [
        "pdflatex",
        "-draftmode",
        "-interaction=nonstopmode",
        "-halt-on-error",
        "-no-shell-escape",
        "a",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=60)
    assert done.returncode == 0, done.stdout[-1500:]


@pytest.mark.parametrize(
    ("preamble", "to", "expected"),
    [
        (r"\usepackage[english]{babel}", "de", r"\usepackage[english,ngerman]{babel}"),
        (r"\usepackage[main=english,french]{babel}", "es", r"[shorthands=off,english,main=spanish,french]"),
        (r"\usepackage[french,english]{babel}", "fr", r"[french,english,main=french]"),
        (r"\usepackage{babel}", "pt-BR", r"\usepackage[brazilian]{babel}"),
        (r"% \usepackage[english]{babel}", "de", r"% \usepackage[english]{babel}"),
        (r"\setmainlanguage{english}", "de", r"\setmainlanguage{german}\setotherlanguage{english}"),
    ],
)
def test_the_language_follows(preamble, to, expected):
    assert expected in kit.rewritten(walk, paper(preamble), to=to)


def test_the_encoding_is_believed_and_then_follows():
    data = paper(r"\usepackage[latin2]{inputenc}", "Łódź").encode("iso8859-2")
    assert kit.rewritten(walk, data).decode() == paper(r"\usepackage[utf8]{inputenc}", "ŁÓDŹ")


def test_the_encoding_follows_for_the_sake_of_chapters():
    assert "[utf8]" in kit.rewritten(walk, paper(r"\usepackage[latin1]{inputenc}", r"\include{one}"))
    assert "[utf8]" in kit.rewritten(walk, r"\usepackage[latin1]{inputenc}")


def test_letters_that_need_other_fonts_get_them():
    assert "{article}\n\\usepackage[T1]{fontenc}\n" in kit.rewritten(walk, paper(""), lambda _: "są", to="pl")
    assert "fontenc" in warnings(walk, "A door.", lambda _: "są", to="pl")[0]
    assert kit.rewritten(walk, "A door.", lambda _: "la « porte »", to="fr") == "la ``porte''"


@pytest.mark.parametrize(
    ("preamble", "to", "said", "advice"),
    [
        ("", "ru", "дверь", "run LuaLaTeX"),
        ("", "ja", "ドア", "import=ja"),
        (r"\usepackage{fontspec}", "ar", "باب", "see that its fonts have the letters of Arabic"),
        (r"\usepackage[english]{babel}", "ru", "дверь", None),
        ("", "de", "Tür", None),
    ],
)
def test_a_script_that_the_preamble_cannot_set_is_a_warning(preamble, to, said, advice):
    found = warnings(walk, paper(preamble), lambda _: said, to=to)
    assert [advice in each for each in found] == ([True] if advice else [])


def test_prose_in_an_unknown_macro_is_named():
    found = warnings(walk, r"\todo{ask them about the red door}")
    assert found == ["not_translated: the text in \\todo was left as it was"]
    found = warnings(walk, r"\begin{steps} x_1 is the width of the door \end{steps}")
    assert found == ["not_translated: the text in steps was left as it was"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a\n\\emph{b\n", "line 2: a { is never closed"),
        ("a }", "line 1: a } closes nothing"),
        ("\\input texinfo\n@node Top\n", "Texinfo"),
        ("{" * 5000, "limits.depth"),
    ],
    ids=range(4),
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        kit.units(walk, text)
