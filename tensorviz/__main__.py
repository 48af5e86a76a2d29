from tensorviz.cli import main

main(prog_name="tensorviz")
