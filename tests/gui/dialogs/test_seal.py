from PySide6.QtGui import QGuiApplication

from tests.support import trajscope, write_run
from viewer.gui.dialogs.seal import SealDialog
from viewer.gui.dialogs.trust import TrustDialog


def seal_in_window(user, output, key="", passphrase=""):
    user.command("seal")
    dialog = user.dialog(SealDialog)
    dialog.output.setText(str(output))
    dialog.key.setText(str(key))
    dialog.passphrase.setText(passphrase)
    user.push("Seal", dialog)
    return dialog


def test_seal_at_intake_sign_trust_and_copy_the_fingerprint(user, tmp_path):
    key, bundle = tmp_path / "key", tmp_path / "intake.trajbundle"
    assert trajscope("keygen", key, env={"TRAJSCOPE_PASSPHRASE": "open sesame"}).code == 0
    user.drop(write_run(tmp_path / "run"))
    dialog = seal_in_window(user, bundle, key, "open sesame")
    user.push("Copy the fingerprint", dialog)
    fingerprint = QGuiApplication.clipboard().text()
    assert trajscope("verify", bundle, "--expect", fingerprint).code == 0
    user.push("Close", dialog)

    user.click_run("run")
    user.command("verify")
    assert "Admissible · signed by an untrusted key" in user.text(user.window.inspector)
    user.command("require-signature")
    assert "Rejected" in user.text(user.window.inspector)

    user.command("trust")
    keys = user.dialog(TrustDialog)
    keys.file.setText(f"{key}.pub")
    user.push("Trust this key", keys)
    assert "Admissible · trusted signature" in user.text(user.window.inspector)
    assert len(trajscope("trust", "list", "--json").json["keys"]) == 1
    keys.keys.setCurrentRow(0)
    user.push("Stop trusting", keys)
    assert "Rejected" in user.text(user.window.inspector)

    QGuiApplication.clipboard().clear()
    user.command("copy-fingerprint")
    assert QGuiApplication.clipboard().text() == fingerprint


def test_a_wrong_passphrase_is_said_and_writes_nothing(user, tmp_path):
    trajscope("keygen", tmp_path / "key", env={"TRAJSCOPE_PASSPHRASE": "right"})
    user.drop(write_run(tmp_path / "run"))
    dialog = seal_in_window(user, tmp_path / "out", tmp_path / "key", "wrong")
    assert "passphrase is wrong" in user.text(dialog)
    assert not (tmp_path / "out").exists()
    assert dialog.confirm.isEnabled()
