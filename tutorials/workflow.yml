# Copy to .github/workflows/model.yml.
name: model
on: [push, pull_request]
jobs:
  simulate:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - uses: actions/checkout@v4
      - name: Install
        run: apt-get update && apt-get install -y --no-install-recommends ./ferrule_*.deb
      - name: Compile
        run: ferrule compile model.onnx -o model.frl --target pynq-z2-plus --calibrate photos --preprocess imagenet
      - name: Check accuracy
        run: ferrule eval model.frl --data coffee.png --reference model.onnx --min-sqnr 30 --min-agreement 95%
      - name: Check cycles
        run: ferrule eval model.frl --data coffee.png --device rtl --against sim --max-cycles 3800000
      - uses: actions/upload-artifact@v4
        with:
          name: model
          path: model.frl
