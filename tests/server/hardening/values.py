"""What is put in place of a field's value."""

HOSTILE = [
    *("", " ", "\x00", "a\x00b", "\ud800", "a\udfffb", "\r\n", "\ufeff", "%", "../..", "'\"\\", "x" * 5000),
    *("٣", "²", "İ", "🎉", "<a><b>", "&#0;&#xD800;", "{0}", ",", "de,", "de,de", "-", "en-", "\x00-\x00"),
    *(0, -1, 2**31, 2**62 - 1, 2**63, -(2**63) - 1, 10**400, 0.5, 1e308, float("nan"), float("inf")),
    *("9" * 5000, "0001-01-01", "9999-12-31T23:59:59-23:59", "1971-01-01T00:00:00+23:59"),
    *(None, True, [], {}, [None], [[]], [""], ["de", "de"], ["\x00"], ["\ud800"], [1, 2]),
    *({"": ""}, {"\x00": "\x00"}, {"\ud800": "\ud800"}, {"id": []}, [{"text": "\x00", "id": "\x00"}]),
    *([{"text": "a", "id": 10**400}], [{"text": "a", "id": "\ud800"}], [{"text": "a", "id": True}]),
]
# Each is right for some field.
PLAUSIBLE = [
    *("auto", "en", "de,fr", "pt-BR", "en-de", "shout", "html", "xml", "csv", "srt", "vtt", "txt", "mp3"),
    *(
        "verbose_json",
        "word",
        "pcm",
        "opus",
        "item",
        "fail_item",
        "failed",
        "true",
        "2",
        "2999-01-01T00:00:00Z",
    ),
]
