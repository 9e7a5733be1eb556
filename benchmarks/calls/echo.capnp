@0xfea1a9f89dbee319;

interface Echo {
  echo @0 (body :Data) -> (body :Data);
}
