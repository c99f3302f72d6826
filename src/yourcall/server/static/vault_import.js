// Puts the chosen file into the form as Base64, so that the server never spools it to disk.
const LARGEST = 5 * 2 ** 20;
const form = document.getElementById("import");
const [chooser, button] = [form.querySelector("#file"), form.querySelector("button")];

chooser.onchange = () => {
  const [file] = chooser.files;
  button.disabled = true;
  chooser.setCustomValidity(file?.size > LARGEST ? form.dataset.tooLarge : "");
  if (!chooser.reportValidity()) return;
  const reader = new FileReader();
  reader.onload = () => {
    form.elements.content.value = reader.result.split(",")[1] ?? "";
    button.disabled = false;
  };
  reader.readAsDataURL(file);
};
