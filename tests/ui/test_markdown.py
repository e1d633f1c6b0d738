import pytest

from steering.ui.markdown import rendered


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**bold** and\nmore", "<p><strong>bold</strong> and<br />\nmore</p>"),
        ("<img src=x onerror=alert(1)>", "<p>&lt;img src=x onerror=alert(1)&gt;</p>"),
        (
            "[a](javascript:alert(1)) [b](data:image/png;base64,AA)",
            "<p>[a](javascript:alert(1)) [b](data:image/png;base64,AA)</p>",
        ),
        (
            "![a](https://example.org/a.png)",
            '<p>!<a href="https://example.org/a.png" target="_blank" rel="noopener noreferrer">a</a></p>',
        ),
    ],
)
def test_markdown_is_rendered_and_nothing_else_is(text, html):
    assert rendered([text])[text].strip() == html
