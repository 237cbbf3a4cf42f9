from gpuqa.program import run

run()
