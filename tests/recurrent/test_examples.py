import pytest

from examples import character_model, progressive_sum


def test_progressive_sum():
    assert progressive_sum.main() > 0.98


def test_character_model_learns_and_continues_a_file(tmp_path):
    line = "naïve cats chase naïve mice.\n"
    (tmp_path / "text").write_bytes(("\ufeff" + line * 300).replace("\n", "\r\n").encode())
    bits, sample = character_model.main([str(tmp_path / "text"), "--epochs", "12", "--prompt", "naïve c"])
    assert bits < 0.2
    assert sample.startswith(line * 2)


def test_character_model_on_its_default_text():
    assert character_model.main(["--epochs", "1"])[0] < 3  # The characters' frequencies alone give over 4.


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"short", "at least 100 characters"), (b"\xff" * 200, "as UTF-8"), (b"ab" * 100, "the text lacks: ['z']")],
)
def test_character_model_refuses_clearly(tmp_path, capsys, content, message):
    (tmp_path / "text").write_bytes(content)
    with pytest.raises(SystemExit):
        character_model.main([str(tmp_path / "text"), "--prompt", "z"])
    assert message in capsys.readouterr().err
